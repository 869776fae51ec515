package bench

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// networkDelay is the time that bytes take, each way, to a database on another machine.
const networkDelay = time.Millisecond

// A link is how a side reaches its database.
type link bool

const (
	direct  link = false
	delayed link = true
)

// describe adds the link to the name of some work.
func (l link) describe(work string) string {
	if l == delayed {
		return work + ", database " + duration(networkDelay) + " away"
	}
	return work
}

// over makes a side reach its database over l. The checks stay direct.
func (s *suite) over(l link, own side) side {
	if l == direct {
		return own
	}
	return side{own.name, func(ctx context.Context) (sample, error) { return s.cluster.withDelay(ctx, own) }}
}

func (c *cluster) withDelay(ctx context.Context, own side) (m sample, err error) {
	dir, err := os.MkdirTemp("", "backroom-delay-")
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	options := c.url.Query()
	socket := ".s.PGSQL." + options.Get("port")
	stop, err := startDelayProxy(filepath.Join(dir, socket), filepath.Join(options.Get("host"), socket), networkDelay)
	if err != nil {
		return m, err
	}
	defer stop()
	options.Set("host", dir)
	c.proxyOptions = options
	defer func() { c.proxyOptions = nil }()
	return own.measure(ctx)
}

// startDelayProxy joins each connection to the Unix socket at path with one to target.
// It adds latency only: bytes keep flowing while earlier ones are on their way.
func startDelayProxy(path, target string, delay time.Duration) (stop func(), err error) {
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { join(ctx, client, target, delay) })
		}
	})
	return func() {
		listener.Close()
		cancel()
		running.Wait()
	}, nil
}

// join reports a failure as a network does, by closing the client's connection.
func join(ctx context.Context, client net.Conn, target string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("unix", target)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
	var directions sync.WaitGroup
	directions.Go(func() { carry(server, client, delay) })
	directions.Go(func() { carry(client, server, delay) })
	directions.Wait()
}

const (
	packetBytes     = 256 << 10
	packetsInFlight = 256
)

// A packet is the bytes of one read, on their way.
type packet struct {
	buffer *[packetBytes]byte
	length int
	due    time.Time
}

var packetBuffers = sync.Pool{New: func() any { return new([packetBytes]byte) }}

// carry writes what it reads, delay later, and closes to when either end fails.
func carry(to io.WriteCloser, from io.Reader, delay time.Duration) {
	inFlight := make(chan packet, packetsInFlight)
	go func() {
		defer close(inFlight)
		for {
			buffer := packetBuffers.Get().(*[packetBytes]byte)
			length, err := from.Read(buffer[:])
			if err != nil {
				return
			}
			inFlight <- packet{buffer, length, time.Now().Add(delay)}
		}
	}()
	_ = deliver(to, inFlight) // closing is the report
	to.Close()
	for range inFlight { // until the other direction closes from
	}
}

func deliver(to io.Writer, inFlight <-chan packet) error {
	alarm, err := newAlarm()
	if err != nil {
		return err
	}
	defer alarm.close()
	for p := range inFlight {
		if wait := time.Until(p.due); wait > 0 {
			if err := alarm.sleep(wait); err != nil {
				return err
			}
		}
		if _, err := to.Write(p.buffer[:p.length]); err != nil {
			return err
		}
		packetBuffers.Put(p.buffer)
	}
	return nil
}
