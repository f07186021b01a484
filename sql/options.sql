-- Unknown options and values
CREATE FOREIGN TABLE h (k int OPTIONS (role 'primary'), c int) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (rol 'key'), c int) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'))
  SERVER asof OPTIONS (duplicates 'replace');
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'))
  SERVER asof OPTIONS (on_duplicate 'ignore');
CREATE SERVER other FOREIGN DATA WRAPPER asof_fdw OPTIONS (colour 'red');

-- Missing and repeated roles
CREATE FOREIGN TABLE h (k int, c int OPTIONS (role 'checkpoint')) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  d int OPTIONS (role 'checkpoint')) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  gone bool OPTIONS (role 'tombstone'), v text OPTIONS (role 'tombstone_if_null')) SERVER asof;

-- Types that do not suit the role
CREATE FOREIGN TABLE h (k float8 OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c text OPTIONS (role 'checkpoint')) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  n date OPTIONS (role 'version')) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  gone int OPTIONS (role 'tombstone')) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  old text OPTIONS (role 'restored')) SERVER asof;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  valid int8range OPTIONS (role 'valid')) SERVER asof;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key', id '7'), c int OPTIONS (role 'checkpoint'))
  SERVER asof;
CREATE FOREIGN TABLE pg_temp.h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'))
  SERVER asof;

-- No refused table left storage behind.
SELECT relname FROM pg_class WHERE relnamespace = 'asof_storage'::regnamespace AND relname !~ '^asof_jobs';

-- The options that asof_fdw maintains cannot be changed.
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
ALTER FOREIGN TABLE h OPTIONS (SET storage 'elsewhere');
ALTER FOREIGN TABLE h OPTIONS (DROP last_id);
ALTER FOREIGN TABLE h ALTER k OPTIONS (SET id '9');
ALTER FOREIGN TABLE h ADD v int OPTIONS (id '1');

-- The others can be given again, without SET.
ALTER FOREIGN TABLE h OPTIONS (retain '100');
ALTER FOREIGN TABLE h OPTIONS (retain '200', on_duplicate 'replace');
ALTER FOREIGN TABLE h OPTIONS (storage 'elsewhere');
SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 'h'::regclass;

CREATE INDEX ON h (c);

-- Any server of the wrapper will do.
CREATE SERVER other FOREIGN DATA WRAPPER asof_fdw;
CREATE FOREIGN TABLE g (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER other;
INSERT INTO g VALUES (1, 1);
TABLE g;

DROP SERVER other CASCADE;
DROP FOREIGN TABLE h;
