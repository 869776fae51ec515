// Package server assembles Backroom's parts on a database, and serves them.
package server

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/amend"
	"backroom/internal/auth"
	"backroom/internal/batch"
	"backroom/internal/httpapi"
	"backroom/internal/message"
	"backroom/internal/message/broker"
	"backroom/internal/postgres"
	"backroom/internal/problem"
	"backroom/internal/report"
	"backroom/internal/retail"
	"backroom/internal/stage"
	"backroom/internal/upkeep"
)

// Settings are everything that can be tuned. The `flag` tags name each in messages.
type Settings struct {
	Listen         string        `flag:"listen" validate:"required"`
	AllowPlainHTTP bool          `flag:"allow-plain-http"`
	TLSCert        string        `flag:"tls-cert" validate:"omitempty,file"`
	TLSKey         string        `flag:"tls-key" validate:"omitempty,file"`
	Trickle        time.Duration `flag:"trickle" validate:"omitempty,min=10ms"`
	MessageBytes   int64         `flag:"max-message-bytes" validate:"min=1,max=134217728"`
	Broker         broker.Settings
	HTTP           httpapi.Settings
	Ingest         stage.Limits
	Reports        report.Limits
	Batch          batch.Settings
}

// DefaultSettings are the documented ones.
func DefaultSettings() Settings {
	return Settings{
		Listen: "127.0.0.1:8080", HTTP: httpapi.DefaultSettings, MessageBytes: 4 << 20, Broker: broker.DefaultSettings,
		Ingest: stage.DefaultLimits, Reports: report.DefaultLimits, Batch: batch.DefaultSettings(),
	}
}

// Backroom is one process's view of an installation. Nothing runs until Serve.
type Backroom struct {
	API           *httpapi.API
	Engine        *batch.Engine
	Clients       *auth.Registry
	Keeper        *upkeep.Keeper
	SchemaVersion uint

	settings Settings
	consumer *broker.Consumer // nil with no broker
	log      *slog.Logger
	closers  []func()
}

const controlPoolSize = 4

// Open connects to a database and creates the schema if it is new. It upgrades an older schema only if told to.
func Open(ctx context.Context, databaseURL string, settings Settings, upgrade bool, log *slog.Logger) (_ *Backroom, err error) {
	if err := problem.Validate(settings); err != nil {
		return nil, err
	}
	b := &Backroom{settings: settings, log: log}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()

	control, err := postgres.NewPool(databaseURL, "control", controlPoolSize, nil)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, control.Close)
	if b.SchemaVersion, err = postgres.Migrate(ctx, control, upgrade); err != nil {
		return nil, err
	}
	stager, err := stage.New(databaseURL, settings.Ingest)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, stager.Close)
	if b.Keeper, err = upkeep.New(databaseURL, retail.Feeds, retail.Tables); err != nil {
		return nil, err
	}
	b.closers = append(b.closers, b.Keeper.Close)
	reader, err := report.NewReader(databaseURL, settings.Reports, &b.Keeper.Summaries)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, reader.Close)
	if b.Engine, err = batch.NewEngine(databaseURL, control, retail.Programs, settings.Batch, log); err != nil {
		return nil, err
	}
	b.closers = append(b.closers, b.Engine.Close)
	authenticator := &auth.Authenticator{Pool: control}
	inbox, err := message.NewInbox(databaseURL, stager, authenticator, retail.Feeds, settings.MessageBytes)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, inbox.Close)
	if settings.Broker.URL != "" {
		if b.consumer, err = broker.New(settings.Broker, inbox, log); err != nil {
			return nil, err
		}
	}

	b.Clients = &auth.Registry{Pool: control, Feeds: retail.Feeds, Tables: retail.Tables}
	b.API = &httpapi.API{
		Settings: settings.HTTP, Log: log, Auth: authenticator, Inbox: inbox,
		Stager: stager, Engine: b.Engine, Reader: reader, Editor: &amend.Editor{Reader: reader, Stager: stager},
		Catalog:  report.NewCatalog(retail.Feeds, retail.Tables),
		Ready:    func(ctx context.Context) error { return writable(ctx, control) },
		Stopping: context.Background(),
	}
	return b, nil
}

func writable(ctx context.Context, pool *pgxpool.Pool) error {
	var readOnly bool
	if err := pool.QueryRow(ctx, `SELECT current_setting('transaction_read_only')::boolean`).Scan(&readOnly); err != nil || !readOnly {
		return err
	}
	return errors.New("the database is read-only")
}

// Close frees every connection.
func (b *Backroom) Close() {
	for _, closer := range slices.Backward(b.closers) {
		closer()
	}
}
