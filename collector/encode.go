package collector

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// familyEncoder has expfmt write one metric's samples, reusing its messages.
type familyEncoder struct {
	family      dto.MetricFamily
	labels      []string
	messages    []*dto.Metric
	values      []*float64 // where each message's value goes
	labelValues []*string  // and its label values, in the order of samples.labels
	buffer      bytes.Buffer

	header      []byte
	headerBlock *block
}

func newFamilyEncoder(name, help string, counter bool, labels []string) *familyEncoder {
	e := &familyEncoder{labels: labels, family: dto.MetricFamily{Name: &name, Help: &help, Type: dto.MetricType_GAUGE.Enum()}}
	if counter {
		e.family.Type = dto.MetricType_COUNTER.Enum()
	}
	return e
}

// lines returns the samples' lines without the header. They are valid until the next call.
func (e *familyEncoder) lines(s *samples) []byte {
	if len(s.values) == 0 {
		return nil
	}
	for len(e.messages) < len(s.values) {
		e.addMessage()
	}
	for i, value := range s.values {
		*e.values[i] = value
	}
	for i, value := range s.labels {
		*e.labelValues[i] = value
	}
	e.family.Metric = e.messages[:len(s.values)]
	e.buffer.Reset()
	if _, err := expfmt.MetricFamilyToText(&e.buffer, &e.family); err != nil {
		panic(err) // only a wrong metric definition gets here: the buffer takes any write
	}
	parts := bytes.SplitAfterN(e.buffer.Bytes(), []byte("\n"), 3) // HELP, TYPE, samples
	if e.header == nil {
		e.header = slices.Concat(parts[0], parts[1])
	}
	return parts[2]
}

func (e *familyEncoder) addMessage() {
	value := new(float64)
	// expfmt reads the one that matches the family's type.
	m := &dto.Metric{Gauge: &dto.Gauge{Value: value}, Counter: &dto.Counter{Value: value}}
	for _, name := range e.labels {
		pair := &dto.LabelPair{Name: &name, Value: new(string)}
		m.Label, e.labelValues = append(m.Label, pair), append(e.labelValues, pair.Value)
	}
	slices.SortFunc(m.Label, func(a, b *dto.LabelPair) int { return strings.Compare(a.GetName(), b.GetName()) })
	e.messages, e.values = append(e.messages, m), append(e.values, value)
}

// block is some lines of the scrape, plain and deflated. It never changes, so scrapes share it.
type block struct{ text, deflated []byte }

type encoder struct {
	deflater *flate.Writer
	buffer   bytes.Buffer
}

// block returns nil for no text, and previous if that has the same text.
func (e *encoder) block(text []byte, previous *block) *block {
	switch {
	case len(text) == 0:
		return nil
	case previous != nil && bytes.Equal(previous.text, text):
		return previous
	case e.deflater == nil:
		e.deflater, _ = flate.NewWriter(nil, flate.BestSpeed) // fails only on an unknown level
	}
	// Reset makes the block refer to no other, and Flush ends it on a byte boundary.
	// So blocks in any order are one deflate stream. Writes to a buffer do not fail.
	e.buffer.Reset()
	e.deflater.Reset(&e.buffer)
	_, _ = e.deflater.Write(text)
	_ = e.deflater.Flush()
	return &block{bytes.Clone(text), bytes.Clone(e.buffer.Bytes())}
}

func writePlain(w io.Writer, blocks []*block) error {
	for _, b := range blocks {
		if _, err := w.Write(b.text); err != nil {
			return err
		}
	}
	return nil
}

// writeGzip frames the blocks as one gzip member (RFC 1952): not every client reads several.
func writeGzip(w io.Writer, blocks []*block) error {
	const header, lastBlock = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", "\x03\x00"
	if _, err := io.WriteString(w, header); err != nil {
		return err
	}
	var sum, size uint32
	for _, b := range blocks {
		sum, size = crc32.Update(sum, crc32.IEEETable, b.text), size+uint32(len(b.text))
		if _, err := w.Write(b.deflated); err != nil {
			return err
		}
	}
	_, err := w.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte(lastBlock), sum), size))
	return err
}
