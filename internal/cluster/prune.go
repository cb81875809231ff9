package cluster

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// unread names fields of a protobuf message by number. A nil value drops the
// field; any other names fields within it. Kubernetes never renumbers a field.
type unread map[protowire.Number]unread

// No verdict reads these. They are most of an object's bytes, and hold its secrets.
var (
	inMetadata  = unread{17: nil}                                             // managedFields
	inContainer = unread{3: nil, 4: nil, 7: nil, 9: nil}                      // command, args, env, volumeMounts
	inPod       = unread{1: inMetadata, 2: {2: inContainer, 20: inContainer}} // spec.containers, spec.initContainers
	inNode      = unread{1: inMetadata, 3: {8: nil}}                          // status.images

	unreadByKind = map[string]unread{"Pod": inPod, "PodList": {2: inPod}, "Node": inNode, "NodeList": {2: inNode}}
)

// pruningCodecs drop the unread fields before they are decoded, which saves a quarter of the cost of a list.
type pruningCodecs struct{ runtime.NegotiatedSerializer }

func (c pruningCodecs) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return pruningDecoder{c.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

type pruningDecoder struct{ runtime.Decoder }

// protobufStart is Kubernetes' magic number and the tag of the kind. The object follows as field 2.
const protobufStart = "k8s\x00\x0a"

func (d pruningDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if rest, ok := bytes.CutPrefix(data, []byte(protobufStart)); ok {
		var header runtime.TypeMeta
		if value, length := protowire.ConsumeBytes(rest); length > 0 && header.Unmarshal(value) == nil && unreadByKind[header.Kind] != nil {
			start := len(protobufStart) + length
			data = data[:start+len(prune(data[start:], unread{2: unreadByKind[header.Kind]}))]
		}
	}
	return d.Decoder.Decode(data, defaults, into)
}

// prune shortens a message in place. What it cannot parse it keeps, for the decoder to refuse.
func prune(message []byte, fields unread) []byte {
	kept := message[:0]
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return append(kept, message...)
		}
		switch within, named := fields[number]; {
		case !named || kind != protowire.BytesType:
			kept = append(kept, message[:length]...)
		case within != nil:
			_, _, tagLength := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagLength:])
			kept = protowire.AppendBytes(protowire.AppendTag(kept, number, kind), prune(value, within))
		}
		message = message[length:]
	}
	return kept
}
