# asof.merge_base gives git's answers: on seeded random graphs, and on the history of rails/rails.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query);
use IPC::Run ();
use List::Util qw(min shuffle uniq);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
query($node, <<'SQL');
CREATE FUNCTION ids(list text) RETURNS bytea[] LANGUAGE sql
  RETURN ARRAY(SELECT decode(id, 'hex') FROM string_to_table(list, ' ') id);
CREATE FUNCTION bases(idx regclass, a text, b text) RETURNS bytea[] LANGUAGE sql
  RETURN ARRAY(SELECT asof.merge_base(idx, decode(a, 'hex'), decode(b, 'hex')) ORDER BY 1);
SQL

# Both texts have tab-separated lines: id, time and parents; and two ids and their merge bases.
sub count_right_answers ($name, $commits, $answers) {
    return query($node, <<"SQL");
CREATE TEMP TABLE listed (id text, seconds bigint, parents text);
CREATE TEMP TABLE answers (a text, b text, bases text);
COPY listed FROM stdin;
$commits\\.
COPY answers FROM stdin;
$answers\\.
SELECT asof.create_commit_index('$name') \\gset
INSERT INTO $name SELECT decode(id, 'hex'), ids(parents), to_timestamp(seconds) FROM listed;
SELECT count(*) FROM answers
WHERE bases('$name', a, b) = ARRAY(SELECT unnest(ids(bases)) ORDER BY 1)
  AND asof.is_ancestor('$name', decode(a, 'hex'), decode(b, 'hex')) = (bases = a);
SQL
}

sub git ($repository, $input, @arguments) {
    my $output;
    IPC::Run::run([ 'git', "--git-dir=$repository", @arguments ], \$input, \$output);
    return $output;
}

# Each commit has a branch of its own, and a time that says nothing about its place.
sub random_history ($count, $reach) {
    my $stream = '';
    for my $mark (1 .. $count) {
        my $wanted = $mark == 1 ? 0 : (0, (1) x 12, (2) x 8, 3, 6)[ rand 23 ];
        my ($first, @others) =
          uniq map { $mark - 1 - int rand min($mark - 1, $reach) } 1 .. $wanted;
        my $time = 1_000_000 + int rand 20;
        $stream .= "commit refs/heads/c$mark\nmark :$mark\ncommitter t <t\@t> $time +0000\n"
          . "data <<END\n$mark\nEND\n"
          . ($first ? "from :$first\n" : '')
          . join('', map { "merge :$_\n" } @others) . "\n";
    }
    return $stream;
}

for my $seed (1 .. 3) {
    srand $seed;
    my $repository = PostgreSQL::Test::Utils::tempdir();
    git($repository, '', qw(init --quiet --bare --initial-branch=main));
    git($repository, random_history(200, 5 * $seed), qw(fast-import --quiet));
    # Without generation numbers, git trusts the clock.
    git($repository, '', qw(commit-graph write --reachable));
    my @commits =
      shuffle split /^/, git($repository, '', 'log', '--all', '--format=%H%x09%ct%x09%P');
    my @ids = map { (split /\t/)[0] } @commits;

    my @answers;
    for (1 .. 100) {
        my $mark = 21 + int rand 180;
        my $other = rand() < 0.8 ? "c" . ($mark - int rand 20) : $ids[ rand @ids ];
        my @pair = shuffle split /\n/, git($repository, '', 'rev-parse', "c$mark", $other);
        my @bases = split /\n/, git($repository, '', qw(merge-base --all), @pair);
        push @answers, join("\t", @pair, "@bases") . "\n";
    }
    ok((grep { / \w+ / } @commits), "seed $seed has octopus merges");
    ok((grep { / / } @answers),     "seed $seed has pairs with several bases");
    is(count_right_answers("random_$seed", join('', @commits), join('', @answers)),
        100, "seed $seed: every answer is git's");
}

SKIP: {
    my $data = $ENV{ASOF_DATA} // '';
    if (grep { !-f "$data/$_" } 'rails-commits.tsv.xz', 'rails-merge-bases.tsv') {
        skip 'ASOF_DATA names no directory with the rails commits', 2;
    }
    IPC::Run::run([ 'xz', '-dc', "$data/rails-commits.tsv.xz" ], '>', \my $commits);
    is(count_right_answers('rails', $commits, slurp_file("$data/rails-merge-bases.tsv")),
        300, "rails: every answer is git's");
    is(query($node, "SELECT count(*), count(*) FILTER (WHERE parents = '{}') FROM rails"),
        '99429|7', 'rails: every commit and root is there');
}

done_testing();
