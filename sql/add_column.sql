\pset null -
CREATE TYPE mood AS ENUM ('calm', 'glad');
CREATE DOMAIN required AS int NOT NULL;
CREATE DOMAIN seven AS int DEFAULT 7;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO h VALUES (1, 1), (2, 1);
CREATE TABLE stored AS SELECT segment, bytes FROM asof.segments;

-- One value for all the stored rows writes nothing.
ALTER FOREIGN TABLE h ADD n int NOT NULL DEFAULT -5, ADD t text DEFAULT '', ADD m mood DEFAULT 'glad',
  ADD s seven, ADD none text DEFAULT NULL;
ALTER FOREIGN TABLE h ADD status text DEFAULT 'old', ALTER status SET DEFAULT 'current';
ALTER FOREIGN TABLE h ADD later int, ALTER later SET DEFAULT 1;
SELECT segment, bytes FROM asof.segments EXCEPT TABLE stored;
SELECT count(*) FROM asof.overlays;

-- It stays, whatever becomes of the default or the label.
ALTER FOREIGN TABLE h ALTER n SET DEFAULT 6;
ALTER TYPE mood RENAME VALUE 'glad' TO 'merry';
INSERT INTO h (k, c, t) VALUES (3, 1, NULL);
UPDATE h SET t = NULL, n = n - 1 WHERE k = 2;
TABLE h;
SELECT asof.compact('h');
TABLE h;
ALTER FOREIGN TABLE h DROP t, DROP m, DROP s, DROP none, DROP status, DROP later;

-- A value for each row, or a wide one, is an overlay.
ALTER FOREIGN TABLE h ADD id serial, ADD twice int GENERATED ALWAYS AS (n * 2) STORED,
  ADD token uuid DEFAULT gen_random_uuid(), ADD wide text DEFAULT repeat('wide', 10000);
SELECT k, id, twice, count(*) OVER (PARTITION BY token) AS copies, length(wide) FROM h ORDER BY k;
ALTER FOREIGN TABLE h DROP id, DROP twice, DROP token, DROP wide;

-- The stored rows must meet the new column's constraints.
ALTER FOREIGN TABLE h ADD x int NOT NULL;
ALTER FOREIGN TABLE h ADD x required;
ALTER FOREIGN TABLE h ADD x int DEFAULT 0 CHECK (x > 0);
ALTER FOREIGN TABLE h ADD x varchar(2) DEFAULT 'long';
TABLE h;
SELECT * FROM asof.verify('h');

-- An owner cannot supply the stored bytes.
CREATE ROLE regress_owner;
GRANT CREATE ON SCHEMA public TO regress_owner;
ALTER FOREIGN TABLE h OWNER TO regress_owner;
SET ROLE regress_owner;
ALTER FOREIGN TABLE h ADD x numeric DEFAULT 1.50;
SELECT DISTINCT x FROM h;
ALTER FOREIGN TABLE h ALTER x OPTIONS (SET fill '00');
CREATE FOREIGN TABLE forged (x numeric OPTIONS (fill '00')) SERVER asof OPTIONS (storage 'forged');
RESET ROLE;

DROP OWNED BY regress_owner;
DROP ROLE regress_owner;
DROP TABLE stored;
DROP TYPE mood, required, seven;
