// Package broker consumes messages from a RabbitMQ queue into a message.Inbox.
//
// The queue has a single active consumer, so one instance reads it and the others
// stand by. A delivery is acknowledged after its commit and is never sent back:
// only closing the connection returns messages, and that keeps their order.
package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"backroom/internal/intake/message"
	"backroom/internal/problem"
)

// Settings name the queue. With no URL there is none.
type Settings struct {
	URL    string `flag:"amqp"`
	Queue  string `flag:"amqp-queue" validate:"required,max=255"`
	Client string `flag:"amqp-client" validate:"required"`
}

// DefaultSettings are the documented ones.
var DefaultSettings = Settings{Queue: "backroom.messages", Client: message.BrokerClient}

const (
	// inFlight bounds the deliveries in memory, and so how many can share a commit.
	inFlight   = 256
	retryEvery = time.Second
	patience   = 5 * time.Second // for connecting, and for closing
)

// Consumer reads one queue.
type Consumer struct {
	settings Settings
	inbox    *message.Inbox
	log      *slog.Logger
}

// New checks the URL. It does not connect.
func New(settings Settings, inbox *message.Inbox, log *slog.Logger) (*Consumer, error) {
	uri, err := amqp.ParseURI(settings.URL)
	parts, _ := url.Parse(settings.URL)
	// A later @ means that part of the password was taken for the host, which is logged.
	if err != nil || strings.Contains(parts.Opaque+parts.EscapedPath()+parts.RawQuery+parts.Fragment, "@") {
		// The parser's own message can quote the password.
		return nil, problem.New(problem.BadRequest, "--amqp is not a URL such as amqp://user:password@host:5672/vhost; percent-encode the password")
	}
	log = log.With("broker", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), "queue", settings.Queue)
	return &Consumer{settings: settings, inbox: inbox, log: log}, nil
}

// Run consumes, and reconnects, until ctx ends.
func (c *Consumer) Run(ctx context.Context) {
	for reported := ""; ; {
		err := c.consume(ctx, func() {
			reported = ""
			c.log.Info("connected to the broker")
		})
		if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			c.log.Warn("cannot consume from the broker; trying on", "error", err)
		}
		if !pause(ctx) {
			return
		}
	}
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryEvery):
		return true
	}
}

// consume lasts for one connection, and says why it ended.
func (c *Consumer) consume(ctx context.Context, connected func()) error {
	conn, err := amqp.DialConfig(c.settings.URL, amqp.Config{Dial: amqp.DefaultDial(patience)})
	if err != nil {
		return err
	}
	hangUp := func() { _ = conn.CloseDeadline(time.Now().Add(patience)) } // what is unacknowledged comes again
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	deliveries, err := c.subscribe(conn)
	if err != nil {
		return err
	}
	connected()

	ctx, stop := context.WithCancel(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	var order turns
	for delivery := range deliveries {
		e := message.Parse(delivery.Body, delivery.MessageId)
		// By id too, because a correction may name another object than the message it corrects.
		wait, done := order.take("lane "+string(e.Lane()), "id "+e.ID)
		working.Go(func() {
			defer done()
			wait()
			if c.deliver(ctx, e) {
				_ = delivery.Ack(false) // if this is lost, the redelivery is dropped by its id
			}
		})
	}
	return errors.New("the connection was lost, or the queue deleted")
}

func (c *Consumer) subscribe(conn *amqp.Connection) (<-chan amqp.Delivery, error) {
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	if _, err := channel.QueueDeclare(c.settings.Queue, true, false, false, false, amqp.Table{amqp.SingleActiveConsumerArg: true}); err != nil {
		return nil, fmt.Errorf("declare the queue, which must be durable and have only the argument %s: %w", amqp.SingleActiveConsumerArg, err)
	}
	if err := channel.Qos(inFlight, 0, false); err != nil {
		return nil, err
	}
	return channel.Consume(c.settings.Queue, "", false, false, false, false, nil)
}

// deliver gives up only when ctx ends, which also stops every message that waits behind this one.
func (c *Consumer) deliver(ctx context.Context, e *message.Envelope) bool {
	for first := true; ctx.Err() == nil; first = false {
		err := c.inbox.Deliver(ctx, c.settings.Client, e)
		if err == nil {
			return true
		}
		if first && ctx.Err() == nil {
			c.log.Warn("cannot store a message; trying on", "message_id", e.ID, "error", err)
		}
		pause(ctx)
	}
	return false
}
