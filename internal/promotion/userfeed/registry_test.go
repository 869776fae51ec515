package userfeed_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
	"backroom/internal/platform/auth"
	"backroom/internal/platform/postgres/pgtest"
	"backroom/internal/promotion/userfeed"
)

func TestAddRefusesWithTheCause(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Exec(`CREATE TABLE rms.site_notes (id int)`)
	add(s, "site_notes")
	own := s.Query(`SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname IN ('rms', 'backroom') AND tablename <> 'site_notes'`)
	for table := range strings.SplitSeq(own, "; ") {
		_, err := s.Backroom.UserFeeds().Add(t.Context(), request(table, nil))
		refused(t, err, table+" cannot be added")
	}
	s.Exec(`CREATE TABLE public.place (id int PRIMARY KEY, name text NOT NULL, tags text[], spot point, photos bytea[]); CREATE VIEW public.places AS TABLE place;
		CREATE TABLE public.store (id int); CREATE TABLE public.keyless (a int); CREATE TABLE public.two_keys (a int UNIQUE, b int UNIQUE); CREATE TABLE public."2026" (a int)`)
	const omit = "omit: [spot, photos]\n"
	for _, c := range [][3]string{
		{"pg_authid", "", "PostgreSQL's own"},
		{"public.plcae", "", "the nearest is public.place"},
		{"places", "", "is a view"},
		{"public.store", "", "if_store or store_upload is taken"},
		{"2026", "", "--name"},
		{"two_keys", "", "several unique keys"},
		{"keyless", "mode: upsert", "line 1: an upsert needs a primary or unique key"},
		{"place", "", `point (column "spot"), bytea[] (column "photos")`},
		{"place", "omit: [spot, photos, name]", "line 1: name cannot be omitted"},
		{"place", omit + "thread by: namr", `line 2: "public"."place" has no column "namr"; the nearest is name`},
		{"place", omit + "document: tags", "line 2: rows cannot be grouped by tags"},
		{"place", omit + "key: name", "line 2: (name) is not a primary or unique key"},
		{"place", omit + "mode: merge", "line 2: mode must be upsert or insert"},
		{"place", omit + "rule: []", `line 2: unknown setting "rule"; the nearest is rules`},
		{"place", omit + "Omit: spot", "line 2: omit is given twice"},
		{"place", omit + "---\nmode: insert", "line 3: a second document"},
		{"place", omit + "rules:\n\t- code: A", "line 3"},
		{"place", omit + "rules:\n- code: A\n  check: id > 0", "line 3: a rule needs a code, a message and a check"},
		{"place", omit + "rules:\n- {code: TOO_LONG, message: m, check: id > 0}", "line 3: the code TOO_LONG is taken"},
		{"place", omit + "rules:\n- code: A\n  message: m\n  check: idd > 0", `line 5: column "idd" does not exist`},
		{"place", omit + "rules:\n- code: A\n  message: m\n  check: id + 1", "line 5: argument of WHERE must be type boolean"},
		{"place", omit + "rules:\n- code: A\n  message: m\n  check: !closed id > 0", "line 5: YAML takes !closed for a tag"},
		{"place", omit + "transforms: {id: now()}", "line 2: cannot cast type timestamp with time zone to bigint"},
		{"place", omit + "transforms: {spot: 1}", "line 2: spot is omitted or generated"},
		{"place", omit + strings.Repeat("#", userfeed.MaxFileBytes), "larger than the limit"},
	} {
		_, err := s.Backroom.UserFeeds().Add(t.Context(), request(c[0], []string{c[1]}))
		refused(t, err, c[2])
	}
	s.Expect(`SELECT count(*), to_regclass('if_place') FROM backroom.user_feed`, "1|")
	s.Get("place/").Is(http.StatusNotFound)
	add(s, "PUBLIC.Place", "\ufeff---\r\nOMIT: [Spot, photos]\r\nMode: Insert\r\nrules:\r\n---\r\n")
	_, err := s.Backroom.UserFeeds().Add(t.Context(), request("place", nil))
	refused(t, err, "has the feed place already")
}

func TestAFeedIsServedEverywhereFollowsItsTableAndGoes(t *testing.T) {
	t.Parallel()
	s := Start(t)
	other := StartOn(t, s.URL)
	s.Exec(`CREATE TABLE public.pet (id int PRIMARY KEY, name text, age text, colour text, CHECK (id > 0))`)
	add(s, "pet", "rules: {code: NAMED, message: It has no name, check: name <> '?'}")
	other.Post("if_pet/", `[{"id":1,"name":"Rex","age":"3","colour":"red"},{"id":-2,"age":"old"},{"id":"x"}]`).Is(http.StatusCreated)
	other.Get(Q("staging_health/", `{"staging_table":"if_pet"}`)).Has("items.0.waiting", "2", "items.0.rejected", "1")
	other.Get("open-api-catalog/if_pet/").Has("components.schemas.IfPetInput.required.0", "id")
	vet := s.Client(auth.Client{ID: "vet", Role: auth.Feeder, Tables: []string{"if_pet"}})
	vet.Get("pet/").Is(http.StatusForbidden)
	s.Client(auth.Client{ID: "owner", Role: auth.Feeder, Reads: []string{"pet"}}).Get("pet/").Is(http.StatusOK)

	s.Exec(`ALTER TABLE pet DROP colour, ADD status text DEFAULT 'new', ALTER age TYPE int USING age::int; ALTER TABLE pet RENAME name TO "Pet Name"`)
	failed := s.Post("batches/?wait=true", `{"program":"pet_upload"}`).Has("status", "failed")
	holds(t, failed, "run backroom feed sync pet")
	_, err := sync(s, "pet")
	refused(t, err, `line 1: column "name" does not exist`)
	_, err = sync(s, "public.pet", "")
	refused(t, err, "do not allow the change (age is now bigint)", `"old"`)
	s.Exec(`UPDATE if_pet SET age = NULL WHERE age = 'old'`)
	if changes, err := sync(s, "if_pet", ""); err != nil || changes != "dropped colour; renamed name to pet_name; age is now bigint; added status_" {
		t.Fatalf("changes: %s, %v", changes, err)
	}
	s.Expect(`SELECT row_data->>'colour' FROM archived_row WHERE row_data->>'id' = '1'`, "red")
	for deadline := time.Now().Add(time.Minute); !strings.Contains(other.Get("metadata-catalog/if_pet/").Body, "pet_name") && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	other.Post("if_pet/", `{"id":3,"Pet Name":"?","status":"old"}`).Is(http.StatusCreated)

	_, _, err = s.Backroom.UserFeeds().Remove(t.Context(), userfeed.Request{Name: "pet"})
	refused(t, err, "if_pet has 3 waiting")
	other.Post("batches/"+failed.At("batch_id")+"/restart?wait=true", "").Has("status", "completed", "rows_promoted", "2")
	s.Expect(`SELECT * FROM pet ORDER BY id`, "1|Rex|3|new; 3|?||old")
	if _, archived, err := s.Backroom.UserFeeds().Remove(t.Context(), userfeed.Request{Name: "pet", Actor: "test"}); archived != 2 || err != nil {
		t.Fatalf("archived %d, %v", archived, err)
	}
	other.Get("rejections/").Is(http.StatusOK).Has("count", "0") // before it has looked for changes
	s.Get("if_pet/").Is(http.StatusNotFound)
	s.Get("pet/").Is(http.StatusNotFound)
	s.Get("loads/?limit=1").Has("items.0.rows_promoted", "1", "items.0.rows_discarded", "2")
	s.Expect(`SELECT action FROM audit WHERE subject = 'if_pet' ORDER BY audit_id`, "feed.add; feed.sync; feed.remove")
	add(s, "pet")
	time.Sleep(2 * userfeed.RefreshEvery) // as the commands do; an instance remembers a client for that long
	vet.Post("if_pet/", `{"id":4}`).Is(http.StatusForbidden)
}

func TestTheLoadsOfAFeedThatWasRemovedAndAddedAgainStayPromoted(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Exec(`CREATE TABLE public.thing (id int PRIMARY KEY CHECK (id > 0))`)
	add(s, "thing")
	first := s.Post("if_thing/", `[{"id":1},{"id":-2}]`).Is(http.StatusCreated).At("load_id")
	second := s.Post("if_thing/", `[{"id":3},{"id":4},{"id":5}]`).Is(http.StatusCreated).At("load_id")
	s.Run("thing_upload", 1)
	if _, _, err := s.Backroom.UserFeeds().Remove(t.Context(), userfeed.Request{Name: "thing"}); err != nil {
		t.Fatal(err)
	}
	add(s, "thing")
	s.Exec(`INSERT INTO if_thing (id, load_id) VALUES (2, ` + first + `)`)
	s.Get("loads/"+second).Has("rows_waiting", "0", "rows_promoted", "3")
}

func TestABodyReadBeforeAColumnIsRetypedIsNotStagedAsOtherValues(t *testing.T) {
	for _, c := range []struct {
		from, to, value, staged string
		rows                    int // fewer than 1,000 are inserted, and more are copied
	}{
		{"int", "numeric", "5", "5", 1000},
		{"timestamptz", "date", `"2026-03-14T23:30:00-05:00"`, "2026-03-14", 1000},
		{"timestamptz", "date", `"2026-03-14T23:30:00-05:00"`, "2026-03-14", 2},
	} {
		t.Run(fmt.Sprint(c.rows, " of ", c.from), func(t *testing.T) {
			t.Parallel()
			s := Start(t)
			s.Exec(`CREATE TABLE public.parcel (n int, x ` + c.from + `)`)
			add(s, "parcel")
			s.Exec(`ALTER TABLE parcel ALTER x TYPE ` + c.to)
			// The body is read, and is then held up before its rows are written.
			rival, replied := s.Begin(`LOCK rms.load IN SHARE MODE`), make(chan *Reply)
			body := Array(goodRows(`{"n":%d,"x":`+c.value+`}`, c.rows)...)
			go func() { replied <- s.Post("if_parcel/", body) }()
			s.Await(`SELECT count(*) > 0 FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event_type = 'Lock' AND query ~ 'WITH sent'`, "t")
			_, err := sync(s, "parcel")
			if err := errors.Join(err, rival.Commit(t.Context())); err != nil {
				t.Fatal(err)
			}
			(<-replied).Is(http.StatusServiceUnavailable).Says("has just been changed")
			s.Post("if_parcel/", body).Is(http.StatusCreated)
			s.Expect(`SELECT count(*), min(x::text) FROM if_parcel`, fmt.Sprint(c.rows, "|", c.staged))
		})
	}
}

func TestTrickleRunsParentsFirstAndARepeatedBodyIsRefusedWhereNoKeyWouldStopIt(t *testing.T) {
	t.Parallel()
	s := Start(t, func(s *server.Settings) { s.Trickle = 20 * time.Millisecond })
	s.Exec(`CREATE TABLE public.zoo (id int PRIMARY KEY); CREATE TABLE public.animal (zoo int REFERENCES zoo, name text)`)
	add(s, "animal")
	add(s, "zoo")
	s.Exec(`INSERT INTO if_animal (zoo, name) VALUES (1, 'Ape'); INSERT INTO if_zoo (id) VALUES (1)`)
	s.Await(`SELECT name FROM animal`, "Ape")
	if programs := s.Backroom.Programs(); programs[len(programs)-2].Name() != "zoo_upload" {
		t.Errorf("the last program is %s", programs[len(programs)-1].Name())
	}
	herd := Array(goodRows(`{"zoo":1,"name":"%d"}`, 100)...)
	s.Post("if_animal/", herd).Is(http.StatusCreated)
	s.Post("if_animal/", herd).Is(http.StatusConflict)
	if _, err := sync(s, "animal"); err != nil {
		t.Fatal(err)
	}
	s.Await(`SELECT count(*) FROM animal`, "101")
}

func TestARoleWithFewRightsIsToldWhatItLacksAndThenWorks(t *testing.T) {
	t.Parallel()
	owner := Connect(t, pgtest.NewDatabase(t)).DBA()
	owner.Exec(`CREATE ROLE plain_backroom LOGIN; GRANT CREATE ON DATABASE ` + owner.Query(`SELECT current_database()`) + ` TO plain_backroom;
		CREATE TABLE public.secret (id int PRIMARY KEY); INSERT INTO secret VALUES (1);
		CREATE TABLE public.visit (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, secret int REFERENCES secret, room int);
		CREATE TABLE public.diary (owner text); ALTER TABLE diary ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON diary USING (owner = 'us'); GRANT ALL ON diary TO plain_backroom`)
	address, _ := url.Parse(owner.URL)
	address.User = url.User("plain_backroom")
	s := StartOn(t, address.String())
	for _, step := range [][2]string{{"SELECT, INSERT, UPDATE on", "SELECT, INSERT, UPDATE ON visit"}, {"USAGE on sequence visit_id_seq", "USAGE ON visit_id_seq"}} {
		_, err := s.Backroom.UserFeeds().Add(t.Context(), request("visit", nil))
		refused(t, err, step[0])
		owner.Exec("GRANT " + step[1] + " TO plain_backroom")
	}
	add(s, "visit")
	add(s, "diary")
	s.Promote("if_visit", "visit_upload", Array(append(goodRows(`{"secret":1,"room":%d}`, 600), `{"secret":2}`)...)).Has("rows_promoted", "600", "rows_rejected", "1")
	owner.Expect(`SELECT count(*) FROM visit WHERE id = room - 999`, "600")
	s.Promote("if_diary", "diary_upload", `[{"owner":"us"},{"owner":"them"}]`).Has("rows_promoted", "1", "rows_rejected", "1")
}
