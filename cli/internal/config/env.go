package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weft/weft/internal/text/textfile"
)

// Env is an environment with a .env file laid under it.
type Env struct {
	// Dir is the folder of the .env, or empty if there was none.
	Dir string

	environ func(string) string
	dotenv  map[string]string
}

// LoadEnv reads the .env beside the configuration file at path, or else the one
// in the working folder. It does not read the configuration.
func LoadEnv(path string, getenv func(string) string) (*Env, error) {
	for _, dir := range []string{filepath.Dir(path), "."} {
		path := filepath.Join(dir, ".env")
		// A folder of that name is usually a Python virtual environment.
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		text, err := textfile.ReadFile(path, maxFileSize)
		if err != nil {
			return nil, fmt.Errorf("config: %w", err)
		}
		vars, mistakes := parseDotenv(text, getenv)
		if len(mistakes) > 0 {
			return nil, report(path, mistakes)
		}
		return &Env{Dir: dir, environ: getenv, dotenv: vars}, nil
	}
	return &Env{environ: getenv}, nil
}

// Getenv returns a variable of the environment, or of .env if it is empty there.
func (e *Env) Getenv(name string) string { return cmp.Or(e.environ(name), e.dotenv[name]) }

// Export passes the variables that only .env has to setenv, which is [os.Setenv]
// in a program. Proxy and Postgres settings are read only from the process.
func (e *Env) Export(setenv func(name, value string) error) error {
	for name, value := range e.dotenv {
		if e.environ(name) != "" {
			continue
		}
		if err := setenv(name, value); err != nil {
			return fmt.Errorf("config: %s: setting %s: %w", filepath.Join(e.Dir, ".env"), name, err)
		}
	}
	return nil
}

// Resolve starts a path at the home folder if it begins with ~/, and at dir if
// it is relative.
func Resolve(dir, path string, getenv func(string) string) string {
	if len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		if home := cmp.Or(getenv("HOME"), getenv("USERPROFILE")); home != "" {
			return filepath.Join(home, path[2:])
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
