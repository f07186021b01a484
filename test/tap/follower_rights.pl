# Nobody gains a right, or learns a password, through a job.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query error_of);
use FollowerTest qw(start_target follow await job stops);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_target('node');
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'asof_fdw, pg_stat_statements'");
$node->append_conf('postgresql.conf', 'pg_stat_statements.track = all');
$node->restart;
my $conninfo = $node->connstr('postgres') =~ s/'//gr;
query($node, 'CREATE ROLE app LOGIN; GRANT CREATE ON DATABASE postgres TO app');

query($node, <<'SQL');
SET ROLE app;
CREATE SCHEMA app;
CREATE FUNCTION app.tell(n int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RAISE LOG 'checked as %', current_user;
  RETURN true;
END $$;
CREATE DOMAIN app.checked AS int CHECK (app.tell(VALUE));
CREATE TABLE app.t (id int PRIMARY KEY, one app.checked, n int, many app.checked[]);
INSERT INTO app.t VALUES (1, 2, 3, '{4}');
RESET ROLE;
CREATE PUBLICATION job FOR TABLE app.t;
SQL
follow($node, 'job', $node);
query($node, "SET ROLE app; INSERT INTO app.t VALUES (5, 6, 7, '{8}')");
my $rows = '1 2 3 {4},5 6 7 {8}';
is(await($node, "SELECT string_agg(concat_ws(' ', id, one, n, many), ',' ORDER BY id) FROM job.t", $rows),
    $rows, "another role's domain is followed");
like(join('', slurp_file($node->logfile) =~ /LOG: +checked as (\w+)/g), qr/^(app){8,}$/,
    "and its CHECK runs as that role, not as the job's");

# An owner could give them triggers or constraints, which the job would run.
for my $table (qw(job.t job.commits)) {
    query($node, "ALTER FOREIGN TABLE $table OWNER TO app; UPDATE app.t SET n = n + 1");
    stops($node, 'job', 'error', "$table belongs to a role.*Give it back", "the job does not write another role's $table");
    query($node, "ALTER FOREIGN TABLE $table OWNER TO CURRENT_USER; CALL asof.resume('job')");
}
query($node, 'UPDATE app.t SET n = 0; ALTER ROLE app CONNECTION LIMIT 9');
is(await($node, 'SELECT count(*) FROM job.t WHERE n = 0', 2), 2, 'it goes on once they are back');
query($node, "CALL asof.resync('job')");
is(job($node, 'job', 'last_error'), '', 'and can connect again after a role has changed');
like(error_of($node, "SET ROLE app; CALL asof.$_('job')"), qr/42501/, "another role cannot $_ the job")
  for qw(pause resume resync unfollow);
query($node, "CALL asof.unfollow('job'); DROP SCHEMA job CASCADE");
like(error_of($node, "CALL asof.follow('app', '$conninfo', 'job')"), qr/42501.*schema "app"/, "nor does a job start in another role's schema");

query($node, "ALTER ROLE app SUPERUSER; SET ROLE app; CALL asof.follow('job', '$conninfo', 'job')");
query($node, 'ALTER ROLE app NOSUPERUSER');
like(error_of($node, "CALL asof.unfollow('job')"), qr/2F003/,
    "a superuser's unfollow connects under the rules for the job's owner");
query($node, "CALL asof.unfollow('job', drop_slot => false); DROP SCHEMA job CASCADE") if job($node, 'job', 'true');

my $logged = -s $node->logfile;
my $host = $node->host;
error_of($node, "SET log_statement = 'all'; SET log_min_duration_statement = 0; $_")
  for "SELECT FROM asof.check_source('$conninfo password=sesame', 'job')",
  "SET ROLE app; CALL asof.follow('job', '$conninfo password = ''open \\'' sesame'' ', 'job')",
  "CALL ASOF.\"resume\" ('job', 'postgresql://app:sesame\@/postgres?host=$host', 'one too many')",
  "CALL asof.resync('job' '$conninfo password=sesame')",
  "SET ROLE app; DO \$\$ BEGIN CALL asof.follow('job', '$conninfo password=sesame', 'job'); END \$\$";
my $log = slurp_file($node->logfile, $logged);
unlike($log, qr/sesame/, 'no password reaches the log, whoever logs the statement');
like($log, qr/statement: SELECT FROM asof.check_source\(.* password=\*', 'job'\)/, 'but the rest of it does');

for my $typo ("$conninfo user=app;password=sesame", "$conninfo port=1,password=sesame",
    "$conninfo dbname=postgresql://app:sesame\@/postgres", "postgresql://app:sesame/more\@/postgres?host=$host")
{
    like(error_of($node, "SELECT * FROM asof.check_source('$typo', 'job')"),
        qr/\A(?!.*sesame).*42601/s, 'a password that has slipped into another option is not quoted');
}

sub keeps_no_password ($name, $sql) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    query($node, "CALL asof.follow('job', '$conninfo password=sesame', 'job'); $sql");
    query($node, "CALL asof.unfollow('job'); DROP SCHEMA job CASCADE");
    return like(query($node, 'SELECT query FROM pg_stat_statements; SELECT pg_stat_statements_reset()'),
        qr/\A(?!.*sesame).*asof[.]unfollow/s, "pg_stat_statements keeps no password, $name");
}
query($node, 'CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()');
keeps_no_password('with preloading', "DO \$\$ BEGIN CALL asof.resume('job', '$conninfo password=sesame'); END \$\$");
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'pg_stat_statements'");
$node->restart;
keeps_no_password('or without', '');

# A foreign server stands for the connection string.
my $hba = $node->data_dir . '/pg_hba.conf';
my $rules = slurp_file($hba);
unlink $hba;
$node->append_conf('pg_hba.conf', "local all reader scram-sha-256\n$rules");
$node->reload;
query($node, <<"SQL");
CREATE EXTENSION postgres_fdw;
CREATE ROLE reader LOGIN REPLICATION PASSWORD 'it''s a \\ secret' IN ROLE pg_read_all_data;
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host '$host', port '@{[ $node->port ]}', dbname 'postgres', fetch_size '10');
CREATE USER MAPPING FOR app SERVER shop OPTIONS (user 'reader');
GRANT EXECUTE ON PROCEDURE asof.follow TO app;
SQL
my $by_name = "SET ROLE app; CALL asof.follow('job', 'shop', 'job')";
like(error_of($node, $by_name), qr/42501.*foreign server shop/, 'a foreign server takes USAGE');
query($node, 'GRANT USAGE ON FOREIGN SERVER shop TO app');
like(error_of($node, $by_name), qr/2F003/, 'and a password in the mapping');
query($node, "ALTER USER MAPPING FOR app SERVER shop OPTIONS (password 'it''s a \\ secret'); $by_name");
is(query($node, 'SELECT count(*) FROM job.t'), 2, 'with both it is followed');
query($node, "CALL asof.pause('job'); ALTER ROLE reader PASSWORD 'new';"
      . "ALTER USER MAPPING FOR app SERVER shop OPTIONS (SET password 'new');"
      . "CALL asof.resume('job'); INSERT INTO app.t VALUES (9)");
is(await($node, 'SELECT count(*) FROM job.t', 3), 3, 'a new password takes effect');
is(error_of($node, "CALL asof.unfollow('job')"), '', "a superuser's unfollow uses the owner's mapping");

done_testing();
