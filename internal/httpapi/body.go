package httpapi

import (
	"errors"
	"io"
	"math"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"

	"backroom/internal/decode"
	"backroom/internal/problem"
	"backroom/internal/stage"
)

// StallLimit is how long a body or a reply may make no progress. Slow is fine, stopped is not.
const StallLimit = time.Minute

// sentBody is a request's body, decompressed.
type sentBody struct {
	bytes     io.Reader
	mediaType string            // in lower case
	charset   encoding.Encoding // nil if the request names none
}

// text is the body as UTF-8.
func (b *sentBody) text() io.Reader {
	if b.charset == nil {
		return b.bytes
	}
	return decode.Text(b.bytes, b.charset)
}

func (c *call) body(limit int64) (*sentBody, error) {
	if c.request.ContentLength > limit {
		return nil, stage.TooLarge(limit)
	}
	var body io.Reader = &watchedBody{source: c.request.Body, control: http.NewResponseController(c.ResponseWriter), moved: time.Now()}
	mediaType, mediaParams, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type")) // JSON is assumed

	packing := strings.ToLower(c.request.Header.Get("Content-Encoding"))
	switch {
	case packing == "gzip", packing == "x-gzip", mediaType == "application/gzip":
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return nil, problem.New(problem.BadRequest, "the body is marked as gzip but is not: %v", err)
		}
	case !slices.Contains([]string{"", "identity", "utf-8"}, packing): // some clients put the charset here
		return nil, problem.New(problem.UnsupportedMediaType, "Content-Encoding %s is not supported; use gzip or none", problem.Quote(packing))
	}
	sent := &sentBody{bytes: body, mediaType: mediaType}
	if charset := mediaParams["charset"]; charset != "" {
		var err error
		if sent.charset, err = decode.EncodingNamed(charset); err != nil {
			return nil, problem.New(problem.UnsupportedMediaType, "charset %s is not known", problem.Quote(charset))
		}
	}
	return sent, nil
}

// smallBody reads a body that is one row or one command.
func (c *call) smallBody(limit int) ([]byte, error) {
	body, err := c.body(math.MaxInt64)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(http.MaxBytesReader(c.ResponseWriter, io.NopCloser(body.text()), int64(limit)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, problem.New(problem.TooLarge, "the body is larger than the limit of %d bytes (--max-row-bytes)", limit)
	} else if err != nil {
		return nil, problem.New(problem.BadRequest, "the body cannot be read after %d bytes: %v", len(data), err)
	}
	return data, nil
}

// watchedBody moves the server's read deadline on while the body keeps coming.
// It does so seldom, because each move wakes a thread and a lone till would wait for that.
type watchedBody struct {
	source  io.Reader
	control *http.ResponseController
	moved   time.Time
	ended   bool // net/http then reads on, with no deadline, to notice a hang-up
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if !b.ended && time.Since(b.moved) > time.Second {
		b.moved = time.Now()
		_ = b.control.SetReadDeadline(b.moved.Add(StallLimit)) // unsupported only in process, where nothing stalls
	}
	n, err := b.source.Read(p)
	b.ended = err != nil
	return n, err
}
