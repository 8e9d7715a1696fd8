package certificates

import (
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"strings"
)

// subjectHash is what `openssl x509 -subject_hash` prints: the start of the SHA-1 of the name's parts, with each text as UTF-8,
// its ASCII letters in lower case and its spaces collapsed.
func subjectHash(subject []byte) (uint32, error) {
	var name pkix.RDNSequence
	if _, err := asn1.Unmarshal(subject, &name); err != nil {
		return 0, err
	}
	sum := sha1.New()
	for _, part := range name {
		for i, attribute := range part {
			if text, ok := attribute.Value.(string); ok {
				part[i].Value = asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: canonicalText(text)}
			}
		}
		encoded, err := asn1.Marshal(part)
		if err != nil {
			return 0, err
		}
		sum.Write(encoded)
	}
	return binary.LittleEndian.Uint32(sum.Sum(nil)), nil
}

func canonicalText(text string) []byte {
	canonical := []byte(strings.Join(strings.Fields(text), " "))
	for i, c := range canonical {
		if 'A' <= c && c <= 'Z' {
			canonical[i] = c - 'A' + 'a'
		}
	}
	return canonical
}
