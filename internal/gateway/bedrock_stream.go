package gateway

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// frameReader reads Bedrock's binary stream, in which each frame holds one of Anthropic's events or an error.
type frameReader struct {
	pending []byte
	// lost is set after a frame that is damaged or above maxEventBytes. The rest is not read, so the reply's cost is estimated.
	lost bool
	// skipped counts the bytes that were not read.
	skipped int
}

// write takes the next bytes of the stream, and calls onEvent for each frame that they complete.
func (f *frameReader) write(p []byte, onEvent func(gjson.Result)) {
	const lengthBytes = 4
	f.pending = append(f.pending, p...)
	for !f.lost && len(f.pending) >= lengthBytes {
		length := int64(binary.BigEndian.Uint32(f.pending))
		if f.lost = length > maxEventBytes; f.lost || int64(len(f.pending)) < length {
			break
		}
		frame, err := eventstream.NewDecoder().Decode(bytes.NewReader(f.pending[:length]), nil)
		if f.lost = err != nil; !f.lost {
			f.pending = f.pending[length:]
			onEvent(eventOf(frame))
		}
	}
	if f.lost {
		f.skipped, f.pending = f.skipped+len(f.pending), nil
	}
}

func eventOf(frame eventstream.Message) gjson.Result {
	for _, name := range []string{":exception-type", ":error-code"} {
		if kind := frame.Headers.Get(name); kind != nil {
			// Neither call can fail with these paths.
			event, _ := sjson.Set("", "error.type", kind.String())
			event, _ = sjson.Set(event, "error.message", gjson.GetBytes(frame.Payload, "message").String())
			return gjson.Parse(event)
		}
	}
	data, _ := base64.StdEncoding.DecodeString(gjson.GetBytes(frame.Payload, "bytes").Str) // What is not an event says nothing.
	return gjson.ParseBytes(data)
}
