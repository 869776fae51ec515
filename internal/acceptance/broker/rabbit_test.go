//go:build all

package broker_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Debian's script on the PATH switches to the system's account and folders.
const rabbitServer = "/usr/lib/rabbitmq/bin/rabbitmq-server"

const password = "the-brokers-password"

// rabbit is a RabbitMQ and its epmd, on loopback and in a temporary folder.
type rabbit struct {
	t    *testing.T
	dir  string
	env  []string
	url  string
	kill func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePorts(n int) (ports []string) {
	for range n {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// newRabbit sets a broker up without starting it.
func newRabbit(t *testing.T) *rabbit {
	dir, ports := t.TempDir(), freePorts(3)
	in := func(name string) string { return filepath.Join(dir, name) }
	config := fmt.Sprintf("listeners.tcp.1 = 127.0.0.1:%s\ndefault_user = backroom\ndefault_pass = %s\n", ports[0], password)
	check(t, os.WriteFile(in("rabbitmq.conf"), []byte(config), 0o600))
	r := &rabbit{t: t, dir: dir, url: "amqp://backroom:" + password + "@127.0.0.1:" + ports[0] + "/", env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANG=C.UTF-8", "ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + ports[1],
		"RABBITMQ_NODENAME=test@localhost", "RABBITMQ_DIST_PORT=" + ports[2], "RABBITMQ_CONFIG_FILE=" + in("rabbitmq.conf"),
		"RABBITMQ_CONF_ENV_FILE=" + in("env.conf"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + in("plugins"),
		"RABBITMQ_MNESIA_BASE=" + in("data"), "RABBITMQ_LOG_BASE=" + in("logs"),
		// For every Erlang node, including the short-lived one that the broker starts to find epmd.
		"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
	}}
	r.spawn("epmd")
	return r
}

// spawn returns a function that kills the program and its children. The end of the test calls it too.
func (r *rabbit) spawn(program string) (kill func()) {
	output := must(os.Create(filepath.Join(r.dir, filepath.Base(program)+".out")))
	defer output.Close()
	cmd := exec.Command(program)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = r.dir, r.env, output, output, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		r.t.Fatalf("%v; this suite needs Debian's rabbitmq-server", err)
	}
	kill = func() {
		if cmd.ProcessState == nil {
			_, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait() // Wait can only report the signal
		}
	}
	r.t.Cleanup(kill)
	return kill
}

// start returns a channel, once the broker accepts one. The limit only stops a test that would hang.
func (r *rabbit) start() *amqp.Channel {
	r.kill = r.spawn(rabbitServer)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		conn, err := amqp.Dial(r.url)
		if err == nil {
			r.t.Cleanup(func() { _ = conn.Close() })
			channel := must(conn.Channel())
			check(r.t, channel.Confirm(false))
			return channel
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("%v\n%s", err, must(os.ReadFile(filepath.Join(r.dir, "rabbitmq-server.out"))))
		}
	}
}
