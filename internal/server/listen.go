package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"
)

const unixScheme = "unix://"

// A port is a listener and what serves it.
type port struct {
	listener net.Listener
	server   interface {
		Serve(net.Listener) error
		// Shutdown lets running calls finish, and cuts them off when ctx ends.
		Shutdown(ctx context.Context)
	}
}

type namedAddress struct{ name, address string }

// listenAll binds all the addresses or none.
func listenAll(addresses ...namedAddress) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, a := range addresses {
		listener, err := listen(a.address)
		if err != nil {
			for _, opened := range listeners {
				err = errors.Join(err, opened.Close())
			}
			return nil, fmt.Errorf("cannot open the %s listener: %w", a.name, err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func listen(address string) (net.Listener, error) {
	path, isUnix := strings.CutPrefix(address, unixScheme)
	switch {
	case path == "": // the net package would pick an address, on all interfaces
		return nil, errors.New("the address is empty (use HOST:PORT or unix:///path)")
	case !isUnix:
		return net.Listen("tcp", address)
	case isStaleSocket(path):
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	return net.Listen("unix", path)
}

// isStaleSocket reports whether path is a socket that a dead process left behind.
func isStaleSocket(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := net.DialTimeout("unix", path, time.Second)
	if err == nil {
		_ = conn.Close() // it was only a probe
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

func addressOf(listener net.Listener) string {
	if listener.Addr().Network() == "unix" {
		return unixScheme + listener.Addr().String()
	}
	return listener.Addr().String()
}
