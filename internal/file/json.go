package file

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// envelope is any object, with the parts that depend on its kind not yet decoded.
type envelope struct {
	APIVersion string         `json:"apiVersion,omitzero"`
	Kind       string         `json:"kind,omitzero"`
	Metadata   jsontext.Value `json:"metadata,omitzero"`
	Spec       jsontext.Value `json:"spec,omitzero"`
	Status     jsontext.Value `json:"status,omitzero"`
}

// document is a top-level value: an object, or a list of them.
type document struct {
	envelope
	Items items `json:"items"`
}

// items hands on each item as it is decoded, so that a list is never held whole.
type items struct {
	loader *loader
	// kindless items, those of a PodList, wait for the list's kind, which may come last.
	kindless []envelope
	present  bool
}

func (list *items) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	list.present = true
	if decoder.PeekKind() != '[' {
		return decoder.SkipValue()
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		var item envelope
		if err := json.UnmarshalDecode(decoder, &item); err != nil {
			return err
		}
		list.add(item)
	}
	_, err := decoder.ReadToken()
	return err
}

func (list *items) add(item envelope) {
	if item.Kind == "" {
		list.kindless = append(list.kindless, item)
	} else {
		list.loader.add(item)
	}
}

func (l *loader) readJSON(text io.Reader) error {
	decoder := jsontext.NewDecoder(text)
	for {
		doc := document{Items: items{loader: l}}
		err := json.UnmarshalDecode(decoder, &doc)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the JSON ends early; the file was cut off")
		case errors.Is(err, errTooLarge):
			return errTooLarge
		case err != nil:
			return describe("", err)
		}
		if err := l.finish(doc); err != nil {
			return err
		}
	}
}

// finish takes what only the whole of a document tells.
func (l *loader) finish(doc document) error {
	l.documents++
	itemKind, isList := strings.CutSuffix(doc.Kind, "List")
	switch {
	case doc.Kind == "" && doc.Items.present:
		return errors.New("a list has no kind, which kubectl writes last; the file was cut off")
	case doc.Kind == "":
		return fmt.Errorf("document %d has no kind; it is not a Kubernetes object, or the file was cut off", l.documents)
	case !isList && doc.Items.present && slices.Contains([]string{"L", "Li", "Lis"}, doc.Kind):
		return errors.New("the list's kind is incomplete; the file was cut off")
	case !isList:
		l.add(doc.envelope)
	case itemKind == "" && len(doc.Items.kindless) > 0:
		return errors.New("an item of the List has no kind; it is not a Kubernetes object, or the file was cut off")
	case itemKind == "" || isOurs(doc.APIVersion, itemKind):
		l.recognized = true // even an empty list is an answer
		for _, item := range doc.Items.kindless {
			item.APIVersion, item.Kind = doc.APIVersion, itemKind
			l.add(item)
		}
	}
	return nil
}

// describe says where decoding failed without quoting the value, which may be a secret.
func describe(part string, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %.80w", syntax.ByteOffset, syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if place := part + string(semantic.JSONPointer); place != "" {
			return fmt.Errorf("the value at %.200s has the wrong type or form", place)
		}
		return errors.New("it is not a Kubernetes object; save it with kubectl get -o json or -o yaml")
	}
	return err
}
