# Runs the manual's SQL as a user would type it: each page in one psql session and a new database.
#
# A block marked "sql" must print what the block marked "text" right after it shows, or else no error.
# "<!-- test: SQL -->" runs what a page takes for granted, and "<!-- test: skip -->" passes over the
# next block.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query);
use File::Basename qw(basename);
use FollowerTest qw(start_source);
use IPC::Run qw(run);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_source('manual', "shared_preload_libraries = 'asof_fdw'", "timezone = 'UTC'");
query($node, <<'SQL', 'template1');
CREATE PROCEDURE await_checkpoint(wanted bigint) LANGUAGE plpgsql AS $$
BEGIN
  FOR attempt IN 1..3000 LOOP
    IF (SELECT checkpoint FROM asof.jobs) >= wanted THEN RETURN; END IF;
    PERFORM pg_sleep(0.01);
  END LOOP;
  RAISE 'no checkpoint %: %', wanted, (SELECT last_error FROM asof.jobs);
END $$;
SQL

# The pages' other server and their directory are this test's own.
my $here = 'host=' . $node->host . ' port=' . $node->port;
my $vault = PostgreSQL::Test::Utils::tempdir;

sub steps_of ($page) {
    my (@steps, $skip);
    while ($page =~ /<!--\ test:\s(.*?)\s--> | ^```sql\n(.*?)^```\n (?:```text\n(.*?)^```\n)?/gmsx) {
        my ($hidden, $sql, $shown) = ($1, $1 // $2, $3);
        my $skipped = $skip;
        $skip = ($hidden // '') eq 'skip';
        next if $skip || $skipped;
        $sql =~ s/host=db1/$here/g;
        $sql =~ s{file:///srv/vault}{file://$vault}g;
        BAIL_OUT("this would reach outside the test: $sql")
          if $sql =~ s{\Q$here\E|file://\Q$vault\E}{}gr =~ m{\b(?:host|port|service|endpoint)|://}i;
        push @steps, { sql => $sql, shown => $shown };
    }
    return @steps;
}

sub tidy ($output) { return $output =~ s/ +$//gmr =~ s/^\n//gmr; }

sub check_page ($file) {
    my @steps = steps_of(slurp_file($file));
    my $name = basename($file, '.md');
    ok(scalar @steps, "$name has examples");
    query($node, 'CREATE DATABASE app');
    query($node, 'CREATE EXTENSION asof_fdw', 'app')
      if !grep { $_->{sql} =~ /CREATE EXTENSION/ } @steps;

    my $script = join '', map { "$_->{sql}\n\\echo <end>\n" } @steps;
    run([ 'psql', '-Xq', '--pset=footer=off', $node->connstr('app') ],
        '<', \$script, '>&', \my $output);
    my @outputs = split /^<end>\n/m, $output, -1;
    for my $step (@steps) {
        my $printed = tidy(shift @outputs // 'ERROR: psql had stopped');
        my $title = "$name: " . ($step->{sql} =~ /(\S.*)/)[0];
        if (defined $step->{shown}) { is($printed, tidy($step->{shown}), $title); }
        else { unlike($printed, qr/^(?:ERROR|WARNING|invalid command|\\connect)/m, $title); }
    }

    for my $job (split /\n/, query($node, 'SELECT job_id FROM asof.jobs', 'app')) {
        query($node, "CALL asof.unfollow('$job')", 'app');
    }
    query($node, "DROP DATABASE IF EXISTS $_ (FORCE)") for qw(app shop);
    return;
}

my $pages = join ',',
  qw(applications archive commit-indexes following object-catalogs overlays reference guides/*);
check_page($_) for glob "$ENV{ASOF_MANUAL}/{README,docs/{$pages}}.md";

done_testing();
