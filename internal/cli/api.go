package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"backroom/internal/auth"
	"backroom/internal/httpapi"
	"backroom/internal/problem"
	"backroom/internal/server"
)

// api calls Backroom's HTTP API.
type api struct {
	base       string // ends in a slash
	id, secret string
	transport  http.RoundTripper
	local      *server.Backroom // nil over the network
}

// record is a row of a reply, with its numbers as they were written.
type record map[string]jsontext.Value

func (r record) text(name string) string {
	var text string
	if json.Unmarshal(r[name], &text) != nil {
		return string(r[name])
	}
	return text
}

// call sends a request and decodes the reply into result. An error reply becomes a *problem.Problem.
func (a *api) call(ctx context.Context, method, path string, body []byte, result any) error {
	request, err := http.NewRequestWithContext(ctx, method, a.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", rand.Text())
	}
	reply, err := a.do(request, 5*time.Minute)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	data, err := io.ReadAll(reply.Body)
	if err != nil {
		return err
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return json.Unmarshal(data, result)
	}
	var refusal httpapi.Problem
	return a.refusal(reply, json.Unmarshal(data, &refusal), &refusal)
}

func (a *api) do(request *http.Request, timeout time.Duration) (*http.Response, error) {
	request.SetBasicAuth(a.id, a.secret)
	// Redirects are not followed: they would turn a POST into a GET, and take the secret elsewhere.
	client := http.Client{Transport: a.transport, Timeout: timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}

// refusal turns an error reply, and any error in decoding it, into an error.
func (a *api) refusal(reply *http.Response, undecoded error, refusal *httpapi.Problem) error {
	if undecoded != nil || refusal.Detail == "" {
		return fmt.Errorf("%s answers %s, and not as Backroom does", a.base, reply.Status)
	}
	return &problem.Problem{Kind: problem.Kind(refusal.Code), Message: refusal.Detail, LoadID: refusal.LoadID}
}

// list returns up to limit rows of a collection.
func (a *api) list(ctx context.Context, collection string, q any, limit int, others url.Values) ([]record, error) {
	query := url.Values{"limit": {fmt.Sprint(limit)}}
	maps.Copy(query, others)
	if q != nil {
		filter, err := json.Marshal(q)
		if err != nil {
			return nil, err
		}
		query.Set("q", string(filter))
	}
	var page struct {
		Items []record `json:"items"`
	}
	err := a.call(ctx, http.MethodGet, collection+"?"+query.Encode(), nil, &page)
	for _, item := range page.Items {
		delete(item, "links")
	}
	return page.Items, err
}

// remote is the flags that point a command at a server in place of a database.
type remote struct{ url, id, secret string }

func (r *remote) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.url, "url", "", "server to call in place of the database, such as https://backroom.example")
	cmd.Flags().StringVar(&r.id, "client-id", "", "client for --url")
	cmd.Flags().StringVar(&r.secret, "client-secret", "", "its secret; BACKROOM_CLIENT_SECRET keeps it out of the process list")
	cmd.Flags().Bool("json", false, "print JSON")
	fromEnvironment(cmd.Flags(), "url", "client-id", "client-secret")
}

func (r *remote) connect() (*api, error) {
	address, err := url.Parse(r.url)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("--url must be like https://backroom.example or http://127.0.0.1:8080/ords/rms")
	}
	password, _ := address.User.Password()
	a := &api{id: cmp.Or(r.id, address.User.Username()), secret: cmp.Or(r.secret, password), transport: http.DefaultTransport}
	if a.id == "" || a.secret == "" {
		return nil, errors.New("--url needs credentials: set BACKROOM_CLIENT_ID and BACKROOM_CLIENT_SECRET")
	}
	a.base = address.Scheme + "://" + address.Host + cmp.Or(strings.TrimRight(address.Path, "/"), httpapi.DefaultSettings.Prefix()) + "/"
	return a, nil
}

// withAPI calls use with the server at --url, or else with the API of the local installation.
func (s *site) withAPI(ctx context.Context, r *remote, settings server.Settings, use func(*api) error) error {
	if r.url != "" {
		a, err := r.connect()
		if err != nil {
			return err
		}
		return use(a)
	}
	return s.withBackroom(ctx, existing, settings, quietLog(), func(b *server.Backroom) error {
		name := fmt.Sprint(os.Getuid())
		if account, err := user.Current(); err == nil {
			name = account.Username
		}
		// A colon is in no client's name, so the two are never confused.
		client := &auth.Client{ID: "cli:" + name, Role: auth.Admin}
		return use(&api{base: "http://local" + settings.HTTP.Prefix() + "/", id: client.ID, transport: inProcess{b.API.Routes(), client}, local: b})
	})
}
