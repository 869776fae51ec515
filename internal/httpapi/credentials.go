package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"backroom/internal/auth"
	"backroom/internal/problem"
)

type localClientKey struct{}

// AsClient marks a request that is made in process, by a command that already
// holds the database's own credentials. No request from the network can carry it.
func AsClient(ctx context.Context, client *auth.Client) context.Context {
	return context.WithValue(ctx, localClientKey{}, client)
}

func (a *API) authenticate(r *http.Request) (*auth.Client, error) {
	if client, local := r.Context().Value(localClientKey{}).(*auth.Client); local {
		return client, nil
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "bearer") {
		return a.Auth.Bearer(r.Context(), strings.TrimSpace(token))
	}
	id, secret, _ := r.BasicAuth()
	return a.Auth.Basic(r.Context(), id, secret)
}

// Token is the reply to an OAuth2 client credentials grant.
type Token struct {
	AccessToken string `json:"access_token" validate:"required"`
	TokenType   string `json:"token_type" validate:"required" example:"bearer"`
	ExpiresIn   int    `json:"expires_in" validate:"required"` // Seconds.
} //	@name	Token

// @ID issueToken
// @Summary Get a bearer token for a client id and secret
// @Tags service
// @Security Basic
// @Accept x-www-form-urlencoded
// @Param grant_type formData string true "The only grant." Enums(client_credentials)
// @Param client_id formData string false "In place of Basic credentials."
// @Param client_secret formData string false "In place of Basic credentials."
// @Success 200 {object} Token
// @Router /ords/rms/oauth/token [post]
func (a *API) issueToken(c *call) error {
	const longestForm = 4096
	body, err := c.smallBody(longestForm)
	if err != nil {
		return err
	}
	form, _ := url.ParseQuery(strings.TrimSpace(string(body))) // what is unreadable is missing
	if form.Get("grant_type") != "client_credentials" {
		return problem.New(problem.BadRequest, "unsupported_grant_type: the form body must have grant_type=client_credentials")
	}
	id, secret, basic := c.request.BasicAuth()
	if !basic {
		id, secret = form.Get("client_id"), form.Get("client_secret")
	}
	token, err := a.Auth.IssueToken(c.context(), id, secret)
	// OAuth2 says to escape the secret inside Basic. Libraries do, and curl does not.
	if unescaped, bad := url.QueryUnescape(secret); problem.Is(err, problem.Unauthorized) && bad == nil && unescaped != secret {
		token, err = a.Auth.IssueToken(c.context(), id, unescaped)
	}
	if err != nil {
		return err
	}
	c.Header().Set("Cache-Control", "no-store")
	c.sendValue(http.StatusOK, jsonType, Token{AccessToken: token, TokenType: "bearer", ExpiresIn: int(auth.TokenLifetime.Seconds())})
	return nil
}
