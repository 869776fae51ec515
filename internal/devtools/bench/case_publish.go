package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"backroom/internal/platform/postgres/localdb"
)

const (
	catalogSchema = `
		CREATE TABLE category (id integer PRIMARY KEY, name text NOT NULL);
		CREATE TABLE product (
		    id bigint PRIMARY KEY, category integer NOT NULL REFERENCES category, sku varchar(25) NOT NULL UNIQUE,
		    name text NOT NULL, price numeric(12,2) NOT NULL, active boolean NOT NULL);
		INSERT INTO category SELECT n, 'Category ' || n FROM generate_series(0, 99) n;
		INSERT INTO product SELECT n, n %% 100, 'SKU-' || n, 'Product number ' || n, n %% 5000 / 100.0, true FROM generate_series(0, %d - 1) n`
	reprice = `UPDATE product SET price = price + 0.01 WHERE id = ANY ($1)`

	changesPerRow   = 5
	rowsPerEdit     = 1000
	catalogChecksum = `SELECT concat(count(*), ' rows, ', sum(price), ', ', sum(hashtext(p::text))) FROM product p`
)

// A catalog is a table of products, and the edits that are made to it in staging.
type catalog struct {
	*suite
	template string
	rows     int
}

func (c catalog) changes() int { return c.rows * changesPerRow }

func publishAgainstReplication(ctx context.Context, s *suite) (_ []result, err error) {
	// Only this case needs the larger log that replication reads, and both of its sides have it.
	own := *s
	if own.cluster, err = startClusterWith(ctx, localdb.Settings{"wal_level": "logical"}); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, own.cluster.close()) }()
	c := catalog{suite: &own, rows: s.Lines / 10}
	c.template, err = c.cluster.build(ctx, emptyTemplate, baselineLayout, func(db *database) error {
		if _, err := db.Exec(ctx, fmt.Sprintf(catalogSchema, c.rows)); err != nil {
			return err
		}
		_, err := db.Exec(ctx, `VACUUM ANALYZE`)
		return err
	})
	if err != nil {
		return nil, err
	}

	m, err := c.alternate(ctx, c.side("publish apply", c.publishing), c.side("logical replication", c.replicating))
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("%s changes to %s rows", grouped(c.changes()), grouped(c.rows))
	results := []result{faster("Publishing "+work, m[0], "logical replication", m[1], 3), memory("Memory for publishing "+work, m[0].peak)}
	err = c.onPair(ctx, func(staging, production *database) error {
		if _, err := c.publish(ctx, staging, production, "enable", "category", "product"); err != nil {
			return err
		}
		for _, rows := range []int{1, rowsPerEdit} {
			cost, err := c.triggerCost(ctx, staging, production, rows)
			if err != nil {
				return err
			}
			results = append(results, cost)
		}
		return nil
	})
	return results, err
}

// onPair calls use with two copies of the catalog, which it must leave equal.
func (c catalog) onPair(ctx context.Context, use func(staging, production *database) error) error {
	return c.cluster.borrow(ctx, c.template, baselineLayout, func(staging *database) error {
		return c.cluster.borrow(ctx, c.template, baselineLayout, func(production *database) error {
			if err := use(staging, production); err != nil {
				return err
			}
			var want, got string
			err := errors.Join(staging.QueryRow(ctx, catalogChecksum).Scan(&want), production.QueryRow(ctx, catalogChecksum).Scan(&got))
			if err == nil && got != want {
				return fmt.Errorf("production has %s, and staging %s", got, want)
			}
			return err
		})
	})
}

func (c catalog) side(name string, catchUp func(ctx context.Context, staging, production *database) (sample, error)) side {
	return side{name, func(ctx context.Context) (m sample, err error) {
		err = c.onPair(ctx, func(staging, production *database) error {
			m, err = catchUp(ctx, staging, production)
			return err
		})
		return m, err
	}}
}

// edit reprices every row several times, in a random order, and commits each statement.
func (c catalog) edit(ctx context.Context, db *database) error {
	random := rand.New(rand.NewPCG(c.Seed, 0))
	for range changesPerRow {
		for ids := range slices.Chunk(random.Perm(c.rows), rowsPerEdit) {
			if _, err := db.Exec(ctx, reprice, ids); err != nil {
				return err
			}
		}
	}
	return nil
}

// triggerCost makes each edit with the triggers and then without, and times it with its commit.
func (c catalog) triggerCost(ctx context.Context, logged, plain *database, rows int) (result, error) {
	const edits = 500
	order := rand.New(rand.NewPCG(c.Seed, 0)).Perm(c.rows)
	times := map[*database][]time.Duration{}
	for i := range edits {
		for _, db := range []*database{logged, plain} {
			took, err := stopwatch(func() error {
				_, err := db.Exec(ctx, reprice, order[i*rows%(c.rows-rows):][:rows])
				return err
			})
			if err != nil {
				return result{}, err
			}
			times[db] = append(times[db], took)
		}
	}
	with, without := median(times[logged]), median(times[plain])
	return result{
		work: fmt.Sprintf("A %s-row UPDATE in staging, with publishing's triggers", grouped(rows)), backroom: duration(with),
		baseline: "no triggers: " + duration(without), ratio: timeRatio(with, without), target: "none", met: true,
	}, nil
}

// publish runs the command, and returns the peak of its memory.
func (c catalog) publish(ctx context.Context, staging, production *database, args ...string) (int64, error) {
	shell := &server{db: production, binary: c.Binary, dir: os.TempDir()}
	return shell.runWatched(ctx, append([]string{"publish", "--staging", staging.url, "--production", production.url}, args...)...)
}

func (c catalog) publishing(ctx context.Context, staging, production *database) (sample, error) {
	if _, err := c.publish(ctx, staging, production, "enable", "category", "product"); err != nil {
		return sample{}, err
	}
	if _, err := c.publish(ctx, staging, production, "copy"); err != nil {
		return sample{}, err
	}
	if err := c.edit(ctx, staging); err != nil {
		return sample{}, err
	}
	var peak int64
	m, err := c.timed(ctx, c.changes(), func() (err error) {
		peak, err = c.publish(ctx, staging, production, "apply")
		return err
	})
	m.peak = peak
	return m, err
}

// replicating times a subscription on PostgreSQL's default settings, from when its worker starts.
func (c catalog) replicating(ctx context.Context, staging, production *database) (m sample, err error) {
	config := staging.Config()
	if runtime.GOOS == "linux" { // started by root, the server cannot pass through the folders above its own, where its socket is
		config.Host = "/proc/self/cwd"
	}
	for _, step := range []struct {
		db  *database
		sql string
	}{
		{staging, `CREATE PUBLICATION catalog FOR TABLE category, product`},
		{staging, `SELECT pg_create_logical_replication_slot('catalog', 'pgoutput')`}, // within one cluster, the subscription cannot
		{production, fmt.Sprintf(`CREATE SUBSCRIPTION catalog CONNECTION 'host=''%s'' port=%d user=%s dbname=%s' PUBLICATION catalog
			WITH (create_slot = false, copy_data = false, enabled = false)`, config.Host, config.Port, config.User, staging.name)},
	} {
		if _, err := step.db.Exec(ctx, step.sql); err != nil {
			return m, err
		}
	}
	if err := c.edit(ctx, staging); err != nil {
		return m, err
	}
	// Changes arrive in order, so this row is the last.
	if _, err := staging.Exec(ctx, `INSERT INTO category VALUES (-1, 'The end')`); err != nil {
		return m, err
	}
	if err := c.cluster.settle(ctx); err != nil {
		return m, err
	}
	await := func(what, query string) error {
		return poll(ctx, 10*time.Millisecond, 10*time.Minute, what, func() (found bool, err error) {
			err = production.QueryRow(ctx, `SELECT EXISTS (`+query+`)`).Scan(&found)
			return found, err
		})
	}
	if _, err := production.Exec(ctx, `ALTER SUBSCRIPTION catalog ENABLE`); err != nil {
		return m, err
	}
	if err := await("replication to start", `SELECT FROM pg_replication_slots WHERE active`); err != nil {
		return m, err
	}
	m.rows = c.changes()
	if m.elapsed, err = stopwatch(func() error { return await("replication to catch up", `SELECT FROM category WHERE id = -1`) }); err != nil {
		return m, err
	}
	_, err = production.Exec(ctx, `DROP SUBSCRIPTION catalog`)
	return m, err
}
