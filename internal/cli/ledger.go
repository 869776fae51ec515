package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"backroom/internal/server"
)

func ledgerCommands(s *site) []*cobra.Command { return nil }

func ledgerFlags(flags *pflag.FlagSet, s *server.LedgerSettings) {}
