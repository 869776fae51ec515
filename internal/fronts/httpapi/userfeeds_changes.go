package httpapi

import (
	"context"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/jackc/pgerrcode"

	"backroom/internal/platform/postgres"
	"backroom/internal/platform/problem"
)

// followFeeds mends a request that failed because another instance has just dropped or changed a user feed.
func (a *API) followFeeds(c *call, err error) error {
	code := postgres.Code(err)
	unfit := pgerrcode.IsSyntaxErrororAccessRuleViolation(code) || pgerrcode.IsDataException(code) ||
		code == pgerrcode.ProtocolViolation // a COPY's value is too short for its type
	if !unfit || a.Refresh(c.context()) != nil || a.Latest() == a.builtFrom {
		return err
	}
	if method := c.request.Method; method != http.MethodGet && method != http.MethodHead { // its body is spent
		return problem.New(problem.Unavailable, "a user feed has just been changed or removed; %s", retryAdvice)
	}
	a.serveAnew(c)
	return nil
}

// serveAnew routes a request again, by the latest catalog.
func (a *API) serveAnew(c *call) {
	a.live.ServeHTTP(c.ResponseWriter, c.request.WithContext(context.WithValue(c.context(), chi.RouteCtxKey, nil)))
}
