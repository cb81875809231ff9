package rig

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// TCPProxy stands between a client and a server, and breaks their connections on request.
type TCPProxy struct {
	Address string

	t        testing.TB
	target   string
	mu       sync.Mutex
	listener net.Listener
	links    []*link
	hanging  bool
}

type link struct {
	ends [2]net.Conn
	dead bool // bytes vanish, for good, and neither end is told
}

// StartTCPProxy starts a proxy that passes everything on.
func StartTCPProxy(t testing.TB, target string) *TCPProxy {
	p := &TCPProxy{t: t, target: target, Address: FreeAddress(t)}
	p.Restore()
	t.Cleanup(p.Refuse)
	return p
}

// Restore lets new connections work. Those that hung stay hung, as after a lost NAT entry.
func (p *TCPProxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hanging = false; p.listener != nil {
		return
	}
	listener, err := net.Listen("tcp", p.Address)
	Must(p.t, err)
	p.listener = listener
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connect(client)
		}
	}()
}

// Hang makes every connection, old or new, go silent with no reset.
func (p *TCPProxy) Hang() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hanging = true
	for _, l := range p.links {
		l.dead = true
	}
}

// Cut closes the connections that are open.
func (p *TCPProxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		_, _ = l.ends[0].Close(), l.ends[1].Close()
	}
	p.links = nil
}

// Refuse closes the port and all connections.
func (p *TCPProxy) Refuse() {
	p.mu.Lock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
	p.mu.Unlock()
	p.Cut()
}

func (p *TCPProxy) connect(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{ends: [2]net.Conn{client, server}, dead: p.hanging}
	p.links = append(p.links, l)
	go p.pump(l, client, server)
	go p.pump(l, server, client)
	if p.listener == nil { // accepted just as Refuse was called
		_ = client.Close()
	}
}

func (p *TCPProxy) pump(l *link, from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		dead := l.dead
		p.mu.Unlock()
		if !dead {
			_, _ = to.Write(buffer[:n]) // the other pump notices a closed end
		}
		if err != nil {
			if !dead {
				_ = to.Close()
			}
			return
		}
	}
}

// Intercept sees each API request. It answers itself, or calls the API server.
type Intercept func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)

// StartHTTPProxy starts a proxy of the API server, and returns an administrator's kubeconfig for it.
// It speaks HTTP/1.1, so the client gets no help from HTTP/2 pings.
func (c *Cluster) StartHTTPProxy(intercept Intercept) (kubeconfig string) {
	apiServer := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: c.Address})
	apiServer.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	apiServer.ErrorLog = log.New(io.Discard, "", 0)
	certificate, err := tls.LoadX509KeyPair(c.CertFile(), c.KeyFile())
	Must(c.t, err)

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, apiServer) }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = apiServer.ErrorLog
	server.StartTLS()
	c.t.Cleanup(server.Close)
	return c.KubeconfigFor(server.Listener.Addr().String(), "token: "+AdminToken)
}
