package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"backroom/internal/server"
)

func watchCommands(s *site) []*cobra.Command { return nil }

func watchFlags(flags *pflag.FlagSet, s *server.WatchSettings) {}
