package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/quorate/quorate/client"
	"github.com/quorate/quorate/cluster"
	"github.com/quorate/quorate/cluster/folder"
	"github.com/quorate/quorate/cluster/server"
)

// serveOptions add flags to serve. What each returns is called with the
// configuration before the node starts.
var serveOptions []func(*pflag.FlagSet) func(*server.Config) error

func init() { register("serve", serveCommand) }

func serveCommand(a *app) *cobra.Command {
	var config server.Config
	var timing, level, format string
	var reaper bool
	var adjustments []func(*server.Config) error
	cmd := &cobra.Command{
		Use: "serve", Short: "Run a node", Args: cobra.NoArgs, PreRunE: fromEnvironment,
		Long: wrap("Run the node of a data folder. In an empty folder, on loopback, it founds a one-node cluster, which the commands " +
			"on this machine find by themselves. The folder remembers --listen, --advertise and --name. " +
			"Every flag has a variable: --peer-port is QUORATE_PEER_PORT. SIGTERM hands leadership over before it stops."),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.DataDir, config.Node.NoReaper = a.dataDir(), !reaper
			timings := map[string]cluster.Timing{"lan": cluster.LAN, "wan": cluster.WAN}
			if config.Node.Timing = timings[strings.ToLower(timing)]; config.Node.Timing == 0 {
				return usagef("--timing must be lan or wan, not %q", timing)
			}
			if l := hclog.LevelFromString(level); l == hclog.NoLevel || l == hclog.Off {
				return usagef("--log-level must be debug, info, warn or error, not %q", level)
			}
			if format = strings.ToLower(format); format != "text" && format != "json" {
				return usagef("--log-format must be text or json, not %q", format)
			}
			asJSON := a.json || format == "json"
			config.Node.Logger = hclog.New(&hclog.LoggerOptions{Output: a.err, Level: hclog.LevelFromString(level), JSONFormat: asJSON})
			for _, adjust := range adjustments {
				if err := adjust(&config); err != nil {
					return err
				}
			}
			if (config.SecretFile == "") != (len(config.Peers) == 0) {
				return usagef("an unattended start needs both --secret-file and --peers")
			}
			err := serve(cmd.Context(), config)
			if err != nil && asJSON {
				config.Node.Logger.Error("the node cannot start", "error", err)
				return exitError
			}
			return err
		},
	}
	flags := cmd.Flags()
	placeFlags(flags, &config.Place)
	flags.StringVar(&timing, "timing", "lan", "lan, or wan for slow links; the same on every node")
	flags.BoolVar(&reaper, "reaper", true, "expire leases when they are due; if false, when a call meets them")
	flags.StringVar(&level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&format, "log-format", "text", "text or json")
	flags.StringVar(&config.SecretFile, "secret-file", "", "the `file` from quorate cluster secret, to found or join a cluster unattended")
	flags.StringSliceVar(&config.Peers, "peers", nil, "with --secret-file, every founding node, as `host:port`,…")
	flags.StringVar(&config.CertFile, "tls-cert", "", "a certificate `file` for clients, in place of the cluster's own")
	flags.StringVar(&config.KeyFile, "tls-key", "", "the key `file` of --tls-cert")
	for _, option := range serveOptions {
		adjustments = append(adjustments, option(flags))
	}
	return cmd
}

func (a *app) dataDir() string { return cmp.Or(a.config.DataDir, client.DefaultDataDir()) }

func placeFlags(flags *pflag.FlagSet, p *folder.Place) {
	flags.StringVar(&p.Listen, "listen", "", "the `host:port` to serve on (default 127.0.0.1:8773)")
	flags.StringVar(&p.Advertise, "advertise", "", "the `host[:port]` at which others reach this node, if not --listen")
	flags.StringVar(&p.Name, "name", "", "the node's name (default: from the host's)")
	flags.IntVar(&p.PeerPort, "peer-port", 0, "the port for Raft (default: the API port + 1)")
	flags.IntVar(&p.GossipPort, "gossip-port", 0, "the port for gossip (default: the API port + 2)")
}

func serve(ctx context.Context, config server.Config) error {
	go paceCollector(ctx)
	s, err := server.Start(ctx, config)
	if errors.Is(err, context.Canceled) { // while it waited for its peers
		return nil
	} else if err != nil {
		return err
	}
	log := config.Node.Logger
	if s.Founded {
		log.Info("founded a cluster", "admin_token", s.Folder.Path(client.AdminTokenFile))
	}
	log.Info("serving", "name", s.Folder.Name, "address", s.Folder.Address(), "data_dir", config.DataDir)
	select {
	case <-ctx.Done():
	case <-s.Node.Removed():
	}
	log.Info("stopping")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	s.Shutdown(ctx)
	return nil
}
