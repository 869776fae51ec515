-- The settings that change results. They are here, and not flags, so that every instance agrees.
CREATE TABLE rms.system_options (
    base_currency    varchar(3) COLLATE "C" NOT NULL DEFAULT 'USD' CHECK (base_currency ~ '^[A-Z]{3}$'),
    calendar         text NOT NULL DEFAULT '454' CHECK (calendar IN ('454', 'month')),
    round_up_percent bigint NOT NULL DEFAULT 50 CHECK (round_up_percent BETWEEN 0 AND 100),
    time_zone        text -- of the night's schedule, which is off without one
);
CREATE UNIQUE INDEX system_options_one_row ON rms.system_options ((true));
INSERT INTO rms.system_options DEFAULT VALUES;

CREATE FUNCTION backroom.today() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT (now() AT TIME ZONE coalesce(time_zone, 'UTC'))::date FROM rms.system_options);
