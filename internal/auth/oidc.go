package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"golang.org/x/oauth2"

	"backroom/internal/postgres"
	"backroom/internal/problem"
)

// OIDC is an OpenID Connect provider, and the roles of the people it vouches for.
type OIDC struct {
	Issuer       string   `flag:"oidc-issuer" validate:"omitempty,http_url"`
	ClientID     string   `flag:"oidc-client-id"`
	ClientSecret string   `flag:"oidc-client-secret"`
	Scopes       []string `flag:"oidc-scope"`
	RoleClaim    string   `flag:"oidc-role-claim"`
	// The values of that claim that give each role.
	Admins, Operators, Viewers []string
}

// DefaultOIDC has no provider.
var DefaultOIDC = OIDC{Scopes: []string{"profile", "email"}, RoleClaim: "groups"}

// Check refuses settings with which nobody could sign in.
func (o *OIDC) Check(publicURL string) error {
	if o.Issuer != "" && (o.ClientID == "" || publicURL == "" || len(o.Admins)+len(o.Operators)+len(o.Viewers) == 0) {
		return problem.New(problem.BadRequest, "--oidc-issuer needs --oidc-client-id, --public-url, and at least one of --oidc-admin, --oidc-operator and --oidc-viewer")
	}
	return nil
}

// Attempt is one trip to the provider. The browser keeps it meanwhile.
type Attempt struct{ State, Nonce, Verifier string }

// discover asks each time, so that a provider that is down stops only its own sign-ins.
func (o *OIDC) discover(ctx context.Context, callback string) (context.Context, *oidc.Provider, *oauth2.Config, error) {
	ctx = oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second})
	provider, err := oidc.NewProvider(ctx, o.Issuer)
	if err != nil {
		return nil, nil, nil, refusedBy(problem.Unavailable, "the identity provider cannot be reached; try again, or sign in with a local account", err)
	}
	return ctx, provider, &oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: callback,
		Scopes: append([]string{oidc.ScopeOpenID}, o.Scopes...),
	}, nil
}

// refusedBy keeps the provider's own words for the log.
func refusedBy(kind problem.Kind, message string, cause error) error {
	return fmt.Errorf("%w: %w", problem.New(kind, "%s", message), cause)
}

// Begin returns the provider's page for signing in.
func (o *OIDC) Begin(ctx context.Context, callback string, attempt Attempt) (string, error) {
	_, _, config, err := o.discover(ctx, callback)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), nil
}

// Identity is who a provider says that someone is.
type Identity struct {
	issuer, subject, name string
	role                  Role // empty if they have none
}

// Finish exchanges the provider's code for an identity.
func (o *OIDC) Finish(ctx context.Context, callback string, attempt Attempt, code string) (*Identity, error) {
	const unproven = "the identity provider's answer could not be verified; try again, and if it persists see the server's log"
	ctx, provider, config, err := o.discover(ctx, callback)
	if err != nil {
		return nil, err
	}
	granted, err := config.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return nil, refusedBy(problem.Unauthorized, unproven, err)
	}
	raw, _ := granted.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, refusedBy(problem.Unauthorized, unproven, err)
	}
	if token.Nonce != attempt.Nonce || token.Subject == "" {
		return nil, refusedBy(problem.Unauthorized, unproven, errors.New("the ID token has another nonce, or no subject"))
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return nil, refusedBy(problem.Unauthorized, unproven, err)
	}
	if claims["email_verified"] != true { // anyone can type an address
		delete(claims, "email")
	}
	email, _ := claims["email"].(string)
	username, _ := claims["preferred_username"].(string)
	names := slices.DeleteFunc([]string{email, username}, func(name string) bool { return !personName.MatchString(foldName(name)) })
	fallback := fmt.Sprintf("oidc-%x", hashToken(token.Subject)[:8])
	return &Identity{issuer: token.Issuer, subject: token.Subject, name: foldName(cmp.Or(append(names, fallback)...)), role: o.roleOf(claims[o.RoleClaim])}, nil
}

// roleOf returns the highest role that a claim gives. It is one value or a list.
func (o *OIDC) roleOf(claim any) Role {
	values, isList := claim.([]any)
	if !isList {
		values = []any{claim}
	}
	has := func(wanted string) bool { return wanted != "" && slices.Contains(values, any(wanted)) }
	switch {
	case slices.ContainsFunc(o.Admins, has):
		return Admin
	case slices.ContainsFunc(o.Operators, has):
		return Operator
	case slices.ContainsFunc(o.Viewers, has):
		return Viewer
	}
	return ""
}

// SignInAs starts a session for an identity, with the role that the provider now gives it. An account is
// found by its subject and never by its name, which at some providers is the user's to choose.
func (p *People) SignInAs(ctx context.Context, id *Identity) (session *Session, err error) {
	if id.role == "" {
		_, err := p.Pool.Exec(ctx, `DELETE FROM backroom.person_token WHERE name IN
			(SELECT name FROM backroom.person WHERE oidc_issuer = $1 AND oidc_subject = $2)`, id.issuer, id.subject)
		return nil, cmp.Or(err, error(problem.New(problem.Forbidden, "%s is in no group that may use Backroom; ask whoever runs your identity provider", id.name)))
	}
	err = pgx.BeginFunc(ctx, p.Pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			INSERT INTO backroom.person (name, role, oidc_issuer, oidc_subject) VALUES ($1, $2, $3, $4)
			    ON CONFLICT (oidc_issuer, oidc_subject) DO UPDATE SET role = excluded.role
			RETURNING `+personColumns, id.name, id.role, id.issuer, id.subject)
		person, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[Person])
		if postgres.Code(err) == pgerrcode.UniqueViolation {
			return problem.New(problem.Conflict, "another account is already called %s; sign in to that one with its password", id.name)
		} else if err != nil {
			return err
		}
		session, err = startSession(ctx, tx, person, "oidc")
		return err
	})
	return session, err
}
