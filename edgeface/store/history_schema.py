"""The tables of history.db, as the steps that made them."""

MIGRATIONS = [
    """
    CREATE TABLE visits (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, started REAL, duration REAL, camera TEXT,
        outcome TEXT, person TEXT, name TEXT,  -- as announced, or as corrected
        announced TEXT, announced_person TEXT, correction TEXT,
        closest TEXT, score REAL, threshold REAL, runner_up TEXT, runner_up_score REAL, quality REAL, lookalikes TEXT
    );
    CREATE TABLE portraits (number INTEGER PRIMARY KEY, likeness BLOB, points BLOB, jpeg BLOB);
    CREATE TRIGGER tidy AFTER DELETE ON visits BEGIN DELETE FROM portraits WHERE number = old.number; END;
    CREATE INDEX by_time ON visits (started);
    CREATE INDEX by_person ON visits (person, started);
    CREATE INDEX by_outcome ON visits (outcome, started);
    CREATE INDEX by_camera ON visits (camera, started);
    CREATE INDEX by_lookalikes ON visits (lookalikes, started)
    """,
    """
    ALTER TABLE portraits ADD COLUMN embedder TEXT NOT NULL DEFAULT '';  -- the id of the one that made `likeness`
    CREATE INDEX by_embedder ON portraits (embedder);
    CREATE TABLE names (person TEXT PRIMARY KEY, name TEXT);  -- as they are now, which the model may not yet know
    CREATE TABLE clock (number INTEGER PRIMARY KEY, running REAL);  -- one row: the seconds that the daemon has run
    ALTER TABLE visits ADD COLUMN recorded REAL NOT NULL DEFAULT 0;  -- on that clock
    UPDATE visits SET recorded = started - (SELECT started FROM visits ORDER BY number DESC LIMIT 1);
    CREATE INDEX by_recorded ON visits (recorded)
    """,
    """
    ALTER TABLE visits ADD COLUMN reason TEXT;  -- of a visit that was announced as unclear
    ALTER TABLE visits ADD COLUMN live INTEGER;  -- 0 for a print or a screen, and NULL if that is unknown
    ALTER TABLE visits ADD COLUMN held_back TEXT;  -- why it was announced without a name
    UPDATE visits SET held_back = 'under_threshold'
        WHERE announced != 'identified' AND closest IS NOT NULL AND score < threshold;
    CREATE INDEX by_end ON visits (person, camera, started + duration) WHERE person IS NOT NULL;
    CREATE TABLE expired (person TEXT, camera TEXT, ended REAL, PRIMARY KEY (person, camera));  -- the latest of each

    CREATE TABLE revision (number INTEGER);  -- one row; a new file starts at random, so as not to repeat an old one
    INSERT INTO revision VALUES (abs(random() % 1000000000000));
    CREATE TRIGGER added AFTER INSERT ON visits BEGIN UPDATE revision SET number = number + 1; END;
    CREATE TRIGGER changed AFTER UPDATE ON visits BEGIN UPDATE revision SET number = number + 1; END;
    CREATE TRIGGER deleted AFTER DELETE ON visits BEGIN UPDATE revision SET number = number + 1; END;
    CREATE TRIGGER stripped AFTER DELETE ON portraits BEGIN UPDATE revision SET number = number + 1; END
    """,
    """
    CREATE TABLE dismissals (number INTEGER, person TEXT, PRIMARY KEY (number, person));  -- that visit was not theirs
    CREATE TRIGGER dismissed AFTER INSERT ON dismissals BEGIN UPDATE revision SET number = number + 1; END;
    CREATE TRIGGER tidy_dismissals AFTER DELETE ON visits BEGIN DELETE FROM dismissals WHERE number = old.number; END
    """,
    """
    ALTER TABLE visits ADD COLUMN handed_over INTEGER NOT NULL DEFAULT 0;  -- on a satellite: the hub has it
    CREATE INDEX to_hand_over ON visits (number) WHERE NOT handed_over;

    DROP INDEX by_end;  -- on a hub, a satellite's camera is node/camera
    CREATE INDEX by_end ON visits (person, camera, started + duration)
        WHERE person IS NOT NULL AND instr(camera, '/') = 0;
    CREATE INDEX by_end_elsewhere ON visits (person, started + duration)
        WHERE person IS NOT NULL AND instr(camera, '/') > 0;
    CREATE TABLE forgettings (number INTEGER PRIMARY KEY, id TEXT, person TEXT, time REAL, clues BLOB);
    CREATE TABLE devices (node TEXT PRIMARY KEY, device BLOB)
    """,
]
