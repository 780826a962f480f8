//go:build runtime && linux

package runtime

import (
	"net"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// startDNS stands in for Docker's name server. Each of the names has the address outside.
// It returns the text of a resolv.conf that points to it.
func startDNS(t *testing.T, names []string) string {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.11:53")
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		packet := make([]byte, 1500)
		for {
			n, client, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(packet[:n]) != nil || len(query.Questions) != 1 {
				continue
			}
			answer := answerFor(query, names)
			if reply, err := answer.Pack(); err == nil {
				_, _ = conn.WriteTo(reply, client) // a client without an answer asks again
			}
		}
	}()
	return "nameserver 127.0.0.11\n"
}

func answerFor(query dnsmessage.Message, names []string) dnsmessage.Message {
	answer := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, RecursionAvailable: true},
		Questions: query.Questions,
	}
	switch question := query.Questions[0]; {
	case !slices.Contains(names, strings.TrimSuffix(question.Name.String(), ".")):
		answer.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		answer.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 600},
			Body:   &dnsmessage.AResource{A: [4]byte(net.ParseIP(outside).To4())},
		}}
	}
	return answer
}
