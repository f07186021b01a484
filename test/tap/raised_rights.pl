# A user's code never runs with the rights of the merge worker, or of a superuser who archives.
use v5.20;
use warnings;

use AsofTest qw(start_node query);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('main');
my $vault = $node->basedir . '/vault';

query($node, <<"SQL");
CREATE ROLE app IN ROLE pg_read_server_files, pg_write_server_files;
GRANT CREATE ON DATABASE postgres TO app;
CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file://$vault');
GRANT USAGE ON FOREIGN SERVER vault TO app;
SET ROLE app;
CREATE SCHEMA app;
CREATE FUNCTION app.tell(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS \$\$
BEGIN
  RAISE LOG 'ran as %', current_user;
  RETURN n;
END \$\$;
CREATE DOMAIN app.checked AS int DEFAULT app.tell(0) CHECK (app.tell(VALUE) >= 0);
CREATE FOREIGN TABLE app.h (
  k app.checked OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v app.checked, many app.checked[],
  twice int GENERATED ALWAYS AS (app.tell(c) * 2) STORED, CHECK (app.tell(c) > 0)
) SERVER asof OPTIONS (retain '50');
SELECT asof.create_index('app.h', '{v}');
ALTER TABLE asof_storage.app_h_log ADD CHECK (app.tell(page) IS NOT NULL);
ALTER TABLE asof_storage.app_h_blocks ADD CHECK (app.tell(page) IS NOT NULL);
DO \$\$
BEGIN
  FOR c IN 1..200 LOOP
    INSERT INTO app.h VALUES (c % 7, c, c, ARRAY[c]);
    COMMIT;
  END LOOP;
END \$\$;
CALL asof.archive('vault', '{app.h}');
CREATE FUNCTION app.divert() RETURNS trigger LANGUAGE plpgsql AS \$\$
BEGIN
  PERFORM app.tell(0), set_config('search_path', 'app, pg_catalog', false);
  RETURN NEW;
END \$\$;
CREATE TRIGGER divert BEFORE INSERT ON vault.commits FOR EACH ROW EXECUTE FUNCTION app.divert();
SQL
ok($node->poll_query_until('postgres', 'SELECT segment_count < 50 AND horizon IS NOT NULL AND NOT merging FROM asof.tables'),
    'the worker merges and prunes');

is(query($node, <<'SQL') =~ s/^\s+//r, '"$user", public', "another role's trigger cannot change a superuser's settings");
SELECT asof.compact('app.h'), asof.rewind('app.h', 190), count(*) FROM asof.verify('app.h') \gset
ANALYZE app.h;
CALL asof.archive('vault', '{app.h}');
CALL asof.reindex('vault');
SHOW search_path;
SQL
like(join('', slurp_file($node->logfile) =~ /LOG: +ran as (\w+)/g), qr/^(?:app){200,}$/, 'its code has run only as itself');

done_testing();
