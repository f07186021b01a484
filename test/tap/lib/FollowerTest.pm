# What the follower's tests share: a source, a target, and ways to wait until the two agree.
package FollowerTest;

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query);
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use Test::More;

our @EXPORT_OK = qw(start_source start_target prepare_target follow await job state_sql agrees stops);

sub start_source ($name, @settings) {
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init(allows_streaming => 'logical', extra => [ '--encoding=UTF8', '--locale=C' ]);
    $node->append_conf('postgresql.conf', join "\n",
        'shared_buffers = 16MB', 'max_connections = 30', 'log_statement = none', @settings);
    $node->start;
    return $node;
}

sub prepare_target ($node, $database = 'postgres') {
    return query($node, <<'SQL', $database);
CREATE EXTENSION asof_fdw;

-- Gives the query's value once it is the one wanted, or else its last value or error.
CREATE PROCEDURE await(sql text, wanted text, INOUT answer text DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + interval '20 seconds';
BEGIN
  LOOP
    BEGIN
      EXECUTE sql INTO answer;
    EXCEPTION WHEN OTHERS THEN  -- the follower has yet to make the table, or is changing it
      answer := SQLERRM;
    END;
    EXIT WHEN answer = wanted OR clock_timestamp() > deadline;
    COMMIT;
    PERFORM pg_sleep(0.01);
  END LOOP;
END $$;
SQL
}

sub start_target ($name, @settings) {
    my $node = start_source($name, "shared_preload_libraries = 'asof_fdw'", @settings);
    prepare_target($node);
    return $node;
}

sub literal ($text) { return "'" . ($text =~ s/'/''/gr) . "'"; }

sub follow ($target, $job, $source, $publication = $job) {
    return query($target,
        "CALL asof.follow('$job', " . literal($source->connstr('postgres')) . ", '$publication')");
}

sub await ($target, $sql, $wanted) {
    return query($target, 'CALL await(' . literal($sql) . ', ' . literal($wanted) . ')');
}

sub job ($target, $job, $expression) {
    return query($target, "SELECT $expression FROM asof.jobs WHERE job_id = '$job'");
}

# The count of the rows, and a hash of them.
sub state_sql ($columns, $from) {
    return "SELECT count(*) || ' ' || coalesce(md5(string_agg(r::text, ',' ORDER BY r::text)), '')"
      . " FROM (SELECT $columns FROM $from) r";
}

# $history is "job.table". Passes once its newest state is what the source has in $from.
sub agrees ($source, $target, $history, $columns, $from, $name) {    ## no critic (ProhibitManyArgs)
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($job) = split /[.]/, $history;
    my $wanted = query($source, state_sql($columns, $from));
    my $newest = "${history}_at((SELECT checkpoint FROM asof.jobs WHERE job_id = '$job'))";
    return is(await($target, state_sql($columns, $newest), $wanted), $wanted, $name)
      || diag(job($target, $job, 'state, last_error'));
}

sub stops ($target, $job, $state, $cause, $name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    await($target, "SELECT state FROM asof.jobs WHERE job_id = '$job'", $state);
    return like(job($target, $job, "state || ': ' || last_error"), qr/^$state: .*$cause/s, $name);
}

1;
