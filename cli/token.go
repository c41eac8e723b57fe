package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/server/auth"
)

func (p *program) tokenCommand() *cobra.Command {
	var roles names
	var lifetime string
	cmd := &cobra.Command{
		Use: "token --user NAME", Short: "Print a token for the server", Args: arguments(),
		Long:    "Print a JWT for the server, signed with WEFT_JWT_SECRET or the configuration's server.auth.jwt_secret.",
		Example: "  " + p.name + " token --user alice --role developer --ttl 30d",
		RunE: func(*cobra.Command, []string) error {
			ttl, err := parseDuration(lifetime)
			switch {
			case err != nil || ttl < 0:
				return usagef("--ttl is %q; give a duration such as 90s, 12h or 30d, or 0 for no expiry", lifetime)
			case p.flags.user == auth.LocalOwner:
				return usagef("say whom the token is for, with --user NAME; the name %q is kept for the command line", auth.LocalOwner)
			}
			file, err := p.configFile(config.LoadServer)
			if err != nil {
				return err
			}
			cfg, err := p.authConfig(authSettings(file))
			if err != nil {
				return err
			}
			if cfg.JWTSecret == "" {
				return errors.New("there is no secret to sign with; set WEFT_JWT_SECRET, or server.auth.jwt_secret in the configuration, to the server's")
			}
			token, err := auth.Sign(cfg, auth.Identity{Owner: p.flags.user, Roles: roles}, ttl)
			if err != nil {
				return err
			}
			return p.printf("%s\n", token)
		},
	}
	cmd.Flags().Var(&roles, "role", "give the user a `ROLE`, such as developer (repeatable)")
	cmd.Flags().StringVar(&lifetime, "ttl", "24h", "expire after a `DURATION`, such as 30d; 0 is never")
	return cmd
}
