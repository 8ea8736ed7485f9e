package pi

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that Go's types can express. The empty one accepts anything.
type schema struct {
	Type                 string             `json:"type,omitempty"`
	Description          string             `json:"description,omitempty"`
	Properties           map[string]*schema `json:"properties,omitzero"`
	Required             []string           `json:"required,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	AdditionalProperties *schema            `json:"additionalProperties,omitempty"`
}

// schemaOf describes what encoding/json decodes into a type. A type that holds itself is left open there.
func schemaOf(of reflect.Type, enclosing []reflect.Type) *schema {
	switch pointer := reflect.PointerTo(of); {
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()), of == reflect.TypeFor[[]byte]():
		return &schema{Type: "string"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()), slices.Contains(enclosing, of):
		return &schema{}
	}
	enclosing = append(enclosing, of)
	switch kind := of.Kind(); {
	case kind == reflect.String:
		return &schema{Type: "string"}
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return &schema{Type: "integer"}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return &schema{Type: "number"}
	case kind == reflect.Pointer:
		return schemaOf(of.Elem(), enclosing)
	case kind == reflect.Slice || kind == reflect.Array:
		return &schema{Type: "array", Items: schemaOf(of.Elem(), enclosing)}
	case kind == reflect.Map:
		return &schema{Type: "object", AdditionalProperties: schemaOf(of.Elem(), enclosing)}
	case kind == reflect.Struct:
		return objectOf(of, enclosing)
	}
	return &schema{}
}

func objectOf(of reflect.Type, enclosing []reflect.Type) *schema {
	object := &schema{Type: "object", Properties: map[string]*schema{}}
	for _, field := range reflect.VisibleFields(of) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || field.Anonymous || name == "-" {
			continue
		}
		name = cmp.Or(name, field.Name)
		object.Properties[name] = schemaOf(field.Type, enclosing)
		object.Properties[name].Description = field.Tag.Get("description")
		if field.Type.Kind() != reflect.Pointer && !strings.Contains(options, "omit") {
			object.Required = append(object.Required, name)
		}
	}
	return object
}
