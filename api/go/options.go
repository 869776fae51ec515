package backroom

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
)

// WithBasicAuth sends a client's id and secret with every request.
func WithBasicAuth(id, secret string) ClientOption {
	return WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
		request.SetBasicAuth(id, secret)
		return nil
	})
}

// WithPrefix is for a server whose --base-path and --schema-alias are not /ords/rms.
func WithPrefix(prefix string) ClientOption {
	prefix = strings.TrimSuffix(path.Join("/", prefix), "/") + "/"
	return WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
		request.URL.Path = strings.Replace(request.URL.Path, "/ords/rms/", prefix, 1)
		request.URL.RawPath = strings.Replace(request.URL.RawPath, "/ords/rms/", prefix, 1)
		return nil
	})
}

// Error lets a refusal be returned as an error.
func (p *Problem) Error() string { return fmt.Sprintf("%d %s: %s", p.Status, p.Code, p.Detail) }
