package config

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"reflect"
)

// loosening is a key of the repository's file that needs the user's trust.
type loosening struct {
	key  string
	line int
	// hash covers the key and its value.
	hash string
	// optional is set for a value that also works without trust, with less access.
	optional bool
}

func loosenings(own, merged layer) (found []loosening) {
	ownKeys := own.keys()
	for i, k := range merged.keys() {
		line, set := merged.lines[k.name]
		_, userSet := own.lines[k.name]
		if set && loosens(k.tag.Get("trust"), ownKeys[i].value, k.value, userSet) {
			hash := sha256.Sum256(fmt.Appendf(nil, "%s=%#v", k.name, k.value.Interface()))
			optional := k.tag.Get("trust") == "outside" && filepath.IsLocal(k.value.String())
			found = append(found, loosening{key: k.name, line: line, hash: fmt.Sprintf("%x", hash), optional: optional})
		}
	}
	return found
}

// loosens compares the repository's value with the one that it replaces, in the
// way that the key's trust tag names.
func loosens(trust string, own, value reflect.Value, userSet bool) bool {
	switch trust {
	case "other", "outside":
		return addsValues(own, value)
	case "changed":
		return fmt.Sprint(own) != fmt.Sprint(value) // To which an empty list is an absent one.
	case "cluster":
		return (value.String() == "kubernetes") != (own.String() == "kubernetes")
	case "override":
		// Turning a thing off needs no trust.
		return userSet && !value.IsZero() && !value.Equal(own)
	case "lower":
		return number(value) < number(own)
	case "higher":
		// A project may size its own limits, but not overrule the user's. Zero is no limit.
		return userSet && !own.IsZero() && (value.IsZero() || number(value) > number(own))
	}
	return false
}

// addsValues reports whether a value has anything that the user's own lacks.
func addsValues(own, value reflect.Value) bool {
	if value.Kind() != reflect.Slice {
		return value.Len() > 0 && !reflect.DeepEqual(own.Interface(), value.Interface())
	}
	for _, item := range value.Seq2() {
		if !contains(own, item) {
			return true
		}
	}
	return false
}

func contains(list, item reflect.Value) bool {
	for _, other := range list.Seq2() {
		if other.Equal(item) {
			return true
		}
	}
	return false
}

func number(value reflect.Value) float64 { return value.Convert(reflect.TypeFor[float64]()).Float() }
