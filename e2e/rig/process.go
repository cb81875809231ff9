// Package rig starts real servers on loopback for the end-to-end tests and the benchmark.
package rig

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// startTimeout is generous, because many servers start at once on a small machine.
const startTimeout = 3 * time.Minute

// Path returns a path below the root of the repository.
func Path(elements ...string) string {
	_, this, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(this), "..", ".."}, elements...)...)
}

// Tool returns the path of a program that the Makefile has put in place.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := Path(".tools", "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is not installed; run this through `make e2e` or `make bench`", name)
	}
	return path
}

// Run runs a tool to its end and returns what it printed. It fails the test if the tool fails.
func Run(t testing.TB, stdin, tool string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(Tool(t, tool), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", tool, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// Process is a running tool. It is killed when the test ends.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Start starts a tool. If the test fails, the end of its log is shown.
func Start(t testing.TB, tool string, args ...string) *Process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), tool+".log"))
	Must(t, err)
	p := &Process{cmd: exec.Command(Tool(t, tool), args...), logPath: log.Name(), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	Must(t, p.cmd.Start())
	Must(t, log.Close())
	go func() { _ = p.cmd.Wait(); close(p.exited) }()
	t.Cleanup(func() {
		p.Kill()
		if text := p.Log(); t.Failed() {
			t.Logf("end of %s's log:\n%s", tool, text[max(0, len(text)-1500):])
		}
	})
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that the process has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// Kill ends the process without warning.
func (p *Process) Kill() { p.signal(syscall.SIGKILL) }

// Terminate sends SIGTERM and returns the exit code.
func (p *Process) Terminate() int { return p.signal(syscall.SIGTERM) }

func (p *Process) signal(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal) // it may have exited
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Await waits until ready returns true, and fails at once if the process exits.
func (p *Process) Await(t testing.TB, ready func() bool) {
	t.Helper()
	Eventually(t, startTimeout, filepath.Base(p.cmd.Path)+" to be ready", func() bool {
		select {
		case <-p.exited:
			t.Fatalf("%s exited: %v", p.cmd.Path, p.cmd.ProcessState)
		default:
		}
		return ready()
	})
}

// AwaitURL waits until url answers 200.
func (p *Process) AwaitURL(t testing.TB, url string) {
	t.Helper()
	p.Await(t, func() bool { code, _ := Get(url); return code == http.StatusOK })
}

// Get returns the status and body of a URL, or 0 and the error.
func Get(url string) (int, string) {
	response, err := (&http.Client{Timeout: time.Minute}).Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(body)
}

// Eventually fails the test unless holds returns true in time.
func Eventually(t testing.TB, within time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(within); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", within, what)
		}
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WriteFile writes a temporary file and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Ports lie below the kernel's ephemeral range, so that no outgoing connection
// takes one while its server is stopped. The pid keeps test runs apart.
var ports = struct {
	sync.Mutex
	next int
}{next: 12000 + os.Getpid()%40*500}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	ports.Lock()
	defer ports.Unlock()
	for range 500 {
		ports.next++
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: ports.next}); err == nil {
			Must(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}
