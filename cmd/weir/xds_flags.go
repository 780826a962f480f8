package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/source/xds"
)

func addXDSFlags(flags *pflag.FlagSet, cfg *xds.Config) {
	cfg.MaxMessageBytes = xds.DefaultMaxMessageBytes
	flags.StringVar(&cfg.Server, "xds", "", "`address` of an xDS server that sends the rules, in place of --rules")
	flags.Var(parsed(&cfg.Keys.Charge, "name", parseXDSCharge), "xds-charge", "charge of every limit from xDS: allowed, or always, which usage reported after the response needs")
	flags.Var(parsed(&cfg.Keys.Headers, "name", parseXDSAnswerHeaders), "xds-answer-headers", "headers of every domain from xDS, such as ietf or github; none where Envoy adds its own, as under Envoy Gateway")
	flags.StringVar(&cfg.NodeID, "xds-node-id", xds.DefaultNodeID, "`name` by which that server knows this node")
	flags.Var((*pairsFlag)(&cfg.NodeMetadata), "xds-node-metadata", "the node's metadata")
	flags.Var((*pairsFlag)(&cfg.Headers), "xds-headers", "headers to send to the xDS server")
	flags.BoolVar(&cfg.TLS, "xds-tls", false, "use TLS for xDS; each of the next four flags implies it")
	flags.StringVar(&cfg.CA, "xds-ca", "", "`file` of the only authorities to trust for the xDS server's certificate")
	flags.StringVar(&cfg.Cert, "xds-cert", "", "`file` of the client certificate for xDS; reloaded when it changes")
	flags.StringVar(&cfg.Key, "xds-key", "", "`file` of that certificate's key")
	flags.StringVar(&cfg.ServerName, "xds-server-name", "", "`name` that the xDS server's certificate must have, in place of its host")
	flags.Var(parsed(&cfg.MaxMessageBytes, "bytes", positiveCount), "xds-max-message-bytes", "size of the largest xDS response to accept")
}

func parseXDSCharge(name string) (string, error) {
	return name, xds.RuleKeys{Charge: name}.Check()
}

func parseXDSAnswerHeaders(name string) (string, error) {
	return name, xds.RuleKeys{Headers: name}.Check()
}

// A pairsFlag gathers NAME=VALUE pairs. Unlike pflag's own, it repeats no value, which may be a secret.
type pairsFlag map[string]string

func (f *pairsFlag) Type() string   { return "NAME=VALUE,..." }
func (f *pairsFlag) String() string { return strings.Join(slices.Sorted(maps.Keys(*f)), ",") }

func (f *pairsFlag) Set(text string) error {
	if *f == nil {
		*f = pairsFlag{}
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, found := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !found || name == "" {
			return errors.New("write each pair as NAME=VALUE, with commas between them")
		}
		(*f)[name] = value
	}
	return nil
}
