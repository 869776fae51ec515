package bench

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"path/filepath"
	"testing"
	"time"
)

// dialEcho connects through a proxy to a server that sends back what it gets.
func dialEcho(t *testing.T, delay time.Duration) net.Conn {
	dir := t.TempDir()
	echo, err := net.Listen("unix", filepath.Join(dir, "e"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { echo.Close() })
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			conn.Close()
		}
	}()
	stop, err := startDelayProxy(filepath.Join(dir, "p"), filepath.Join(dir, "e"), delay)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	conn, err := net.Dial("unix", filepath.Join(dir, "p"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestProxyDelaysBothWays(t *testing.T) {
	const delay = 20 * time.Millisecond
	conn, sent := dialEcho(t, delay), make([]byte, 5*packetBytes)
	rand.Read(sent)
	start := time.Now()
	go func() { _, _ = conn.Write(sent) }()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(conn, got[:1]); err != nil || time.Since(start) < 2*delay {
		t.Fatalf("the first byte came back after %s, with error %v", time.Since(start), err)
	}
	if _, err := io.ReadFull(conn, got[1:]); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("other bytes came back, with error %v", err)
	}
}

// A pipe holds nothing, so the write ends only if the proxy reads on while the first bytes wait.
func TestProxyKeepsReading(t *testing.T) {
	sender, from := net.Pipe()
	receiver, to := net.Pipe()
	defer receiver.Close()
	defer sender.Close()
	go carry(to, from, time.Millisecond)
	if _, err := sender.Write(make([]byte, 10*packetBytes)); err != nil {
		t.Fatal(err)
	}
}
