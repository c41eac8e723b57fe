// Command bench measures Weft beside LangGraph and eino, checks every result and
// prints a table. Run it in its own folder, on Linux. ../docs/performance.md has
// the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// workload is one measurement, which gives one or more rows.
type workload struct {
	name    string
	measure func(*bench, context.Context) ([]row, error)
}

func workloads() []workload {
	return []workload{
		{"turn", (*bench).turn}, {"long", (*bench).long}, {"restart", (*bench).restart},
		{"find", (*bench).find}, {"pg-find", (*bench).postgresFind},
		{"pg-streams", (*bench).postgresStreaming}, {"pg-runs", (*bench).postgresRuns}, {"photo", (*bench).photo},
		{"w1", (*bench).w1}, {"w2", (*bench).w2}, {"w2s", (*bench).w2s}, {"w3", (*bench).w3}, {"w4", (*bench).w4},
		{"echo", (*bench).echo}, {"streams", (*bench).streams}, {"soak", (*bench).soak}, {"start", (*bench).start},
		{"docs", (*bench).docs},
		{"memory", scaled((*bench).memory, 1)}, {"memory10", scaled((*bench).memory, 10)},
		{"waits", (*bench).waits}, {"operator", (*bench).operator},
		{"fairness", scaled((*bench).fairness, 1)}, {"fairness10", scaled((*bench).fairness, 10)},
	}
}

// scaled returns a measurement at so many times its usual size.
func scaled(measure func(*bench, context.Context, int) ([]row, error), scale int) func(*bench, context.Context) ([]row, error) {
	return func(b *bench, ctx context.Context) ([]row, error) { return measure(b, ctx, scale) }
}

// sizes say how much work is done.
type sizes struct {
	rounds int
	// batch is the least time that a side runs for in a round.
	batch             time.Duration
	steps, turns      int
	streamCount       int
	tokenGap, soakFor time.Duration
	// longTurns and items are what the greedy user has stored.
	longTurns, items int
	passages         int
	// waiting is how many threads wait.
	waiting int
	// pastRuns is how many the operator looks back on.
	pastRuns int
	// longest is the most turns of the assistant's thread, and threads how many are in use.
	longest, threads int
	photoWidth       int
}

// bench is one invocation.
type bench struct {
	sizes
	// alone leaves out the peers that have to be installed.
	alone bool
	// cache holds the peers, and work the binaries and databases of this run.
	cache, work string
	// findAmong is the most threads that one is looked for among.
	findAmong int
	// postgres is the URL of a server, or empty.
	postgres string
	// versions are those of the peers that have been used.
	versions map[string]string
	// databases has the folders that grown has made, by age.
	databases map[int]string
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case len(os.Args) == 4 && os.Args[1] == loadCommand:
		err = loadOnce(ctx, os.Args[2], os.Args[3])
	case len(os.Args) == 3 && os.Args[1] == einoCommand:
		err = play(ctx, einoPlayer, os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == floorCommand:
		err = play(ctx, floorPlayer, os.Args[2])
	default:
		err = run(ctx)
	}
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context) error {
	b := &bench{sizes: sizes{batch: 300 * time.Millisecond, steps: 1000, turns: 1000, tokenGap: time.Second}, versions: map[string]string{}}
	b.longTurns, b.items = 340, 2000
	b.passages, b.waiting = 100_000, 100_000
	b.pastRuns = 1_000_000
	b.longest, b.threads, b.photoWidth, b.databases = 3000, 5, 4032, map[int]string{}
	names := flag.String("rows", "turn,long,restart,photo,w1,w2,w2s,w3,w4,echo,streams,start,docs,memory,fairness,find,pg-runs,pg-streams,pg-find",
		"the workloads to run: these, soak, waits, operator, memory10, fairness10, or all")
	write := flag.Bool("write", false, "put the rows into "+resultsFile+", "+pageFile+" and its chart, and keep the other rows")
	smoke := flag.Bool("smoke", false, "only check that the workloads work: tiny sizes, and nothing is installed")
	flag.IntVar(&b.rounds, "rounds", 3, "how many times the sides take turns")
	flag.IntVar(&b.streamCount, "streams", 5000, "how many runs stream at once")
	flag.IntVar(&b.findAmong, "threads", 100_000, "how many threads one is looked for among")
	flag.DurationVar(&b.soakFor, "soak", 10*time.Minute, "how long the soak lasts")
	flag.StringVar(&b.cache, "cache", "", "the `folder` for the peers and the databases (default weft-bench in the user's cache)")
	flag.StringVar(&b.postgres, "postgres", "", "the `URL` of an idle Postgres, for the workloads pg-* (default $WEFT_TEST_POSTGRES)")
	flag.Parse()
	b.postgres = cmp.Or(b.postgres, os.Getenv("WEFT_TEST_POSTGRES"))
	chosen, err := choose(*names)
	switch {
	case err != nil:
		return err
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; name workloads with -rows", flag.Arg(0))
	case b.rounds < 1 || b.streamCount < 1 || b.soakFor < time.Second:
		return errors.New("-rounds and -streams must be at least 1, and -soak at least 1s")
	case b.findAmong < 100:
		return errors.New("-threads must be at least 100")
	case *smoke && *write:
		return errors.New("the figures of -smoke mean nothing; leave out -write")
	case *smoke:
		b.alone, b.findAmong = true, 100
		b.sizes = sizes{1, 10 * time.Millisecond, 50, 2 * window, 20, time.Millisecond, time.Second, 3, 10, 200, 20, 200, 150, 2, 400}
	}
	if err := b.makeFolders(); err != nil {
		return err
	}
	defer os.RemoveAll(b.work)

	measured, failed := b.measure(ctx, chosen)
	fmt.Print("\n", report(measured))
	if *write && ctx.Err() == nil {
		return errors.Join(failed, publish(measured))
	}
	return failed
}

func choose(names string) ([]workload, error) {
	all, asked := workloads(), strings.Split(strings.ToLower(names), ",")
	if names == "all" {
		return all, nil
	}
	for _, name := range asked {
		if !slices.ContainsFunc(all, func(w workload) bool { return w.name == name }) {
			return nil, fmt.Errorf("there is no workload %q; -help lists them", name)
		}
	}
	return slices.DeleteFunc(all, func(w workload) bool { return !slices.Contains(asked, w.name) }), nil
}

// makeFolders keeps the databases out of the temporary folder, which is often in
// memory, where a sync costs nothing.
func (b *bench) makeFolders() (err error) {
	if _, err := os.Stat(requirements); err != nil {
		return fmt.Errorf("%w; run this in the repository's bench folder", err)
	}
	if b.cache == "" {
		b.cache, err = os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; name a folder with -cache", err)
		}
		b.cache = filepath.Join(b.cache, "weft-bench")
	}
	b.cache, err = filepath.Abs(b.cache)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.cache, 0o700); err != nil {
		return err
	}
	b.work, err = os.MkdirTemp(b.cache, "run-")
	return err
}

// folder returns a new, empty folder that lasts until the end of the run.
func (b *bench) folder() (string, error) { return os.MkdirTemp(b.work, "") }

// measure runs the workloads. One that fails does not stop the rest, and its
// failure is its result.
func (b *bench) measure(ctx context.Context, chosen []workload) (results []result, failed error) {
	setup := describeSetup(ctx)
	for _, w := range chosen {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		began := time.Now()
		rows, err := w.measure(b, ctx)
		if errors.Is(err, errNoPostgres) {
			log.Printf("%s is left out: %v", w.name, err)
			continue
		}
		log.Printf("%s took %.0f s", w.name, time.Since(began).Seconds())
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", w.name, err))
		}
		results = append(results, result{Workload: w.name, Rows: rows, Failed: err != nil})
	}
	setup.Peers = listVersions(b.versions)
	for i := range results {
		results[i].Setup = setup
	}
	return results, failed
}
