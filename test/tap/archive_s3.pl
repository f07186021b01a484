# An archive in a real S3 server on loopback, reached directly and through a proxy that fails.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofArchive qw(new_database digest_of indexes_of);
use AsofTest    qw(start_node create_events query error_of);
use IO::Socket::INET;
use IPC::Run;
use POSIX ();
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'the S3 tests need minio on PATH, or micromamba to install it'
  if !-x ($ENV{ASOF_MINIO} // q{});

my ($key, $secret) = ('tester', 'a/secret+of:the=test');

sub listener () { return IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 8) }

my $port  = PostgreSQL::Test::Cluster::get_free_port();
my $data  = PostgreSQL::Test::Utils::tempdir();
my $minio = IPC::Run::start(
    [
        qw(setpriv --pdeathsig KILL env -i), "HOME=$data",
        qw(MINIO_UPDATE=off MINIO_CALLHOME_ENABLE=off MINIO_BROWSER=off MINIO_REGION=eu-test-1),
        "MINIO_ROOT_USER=$key", "MINIO_ROOT_PASSWORD=$secret",
        $ENV{ASOF_MINIO}, qw(server --quiet --address), "127.0.0.1:$port", "$data/drive"
    ],
    '>&', "$data/log");

sub s3 ($method, $path, @options) {
    my ($output) = run_command([
        qw(curl -q --silent --fail --noproxy * --aws-sigv4 aws:amz:eu-test-1:s3),
        '--user', "$key:$secret", '--header', 'x-amz-content-sha256: UNSIGNED-PAYLOAD',
        '--request', $method, @options, "http://127.0.0.1:$port/$path" ]);
    return $output;
}

# Passes requests on. Of every eight it refuses one and cuts one's answer short, and it loses the
# first answer to each upload. Under a prefix "race", another writer gets to each name just before.
sub run_flaky_proxy ($listener) {
    my %uploads;
    local $SIG{PIPE} = 'IGNORE';
    for (my $count = 0; my $client = $listener->accept; $count++) {
        my $head = do { local $/ = "\r\n\r\n"; <$client> };
        print {$client} "HTTP/1.1 100 Continue\r\n\r\n" if $head =~ s/^Expect:.*\n//m;
        read $client, my $body, $head =~ /^Content-Length: (\d+)/m ? $1 : 0;
        my $is_new_put = $head =~ /\APUT (\S+)/ && !$uploads{$1}++;
        if ($is_new_put && $head =~ m{\APUT /(bucket/race/\S+)}) {
            s3('PUT', $1, '--data', 'the winner');
        }
        if ($count % 8 == 0) {
            print {$client} "HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
            next;
        }
        my $upstream = IO::Socket::INET->new("127.0.0.1:$port");
        print {$upstream} $head =~ s/\r\n\z/Connection: close\r\n\r\n/r, $body;
        my $response = do { local $/ = undef; <$upstream> };
        print {$client} $count % 8 == 4 ? substr $response, 0, -5 : $response if !$is_new_put;
    }
    return;
}

my $flaky = listener();
my $proxy = fork // BAIL_OUT("fork: $!");
if ($proxy == 0) {
    alarm 180;
    eval { run_flaky_proxy($flaky); 1 } or diag($@);
    POSIX::_exit(0);
}

END {
    local $? = $?;
    kill 'KILL', $proxy if $proxy;
    $minio->kill_kill(grace => 0) if $minio;
}

# The server must use none of these.
my $silent = listener();
local @ENV{qw(http_proxy all_proxy)}                   = ('http://127.0.0.1:' . $silent->sockport) x 2;
local @ENV{qw(no_proxy NO_PROXY)}                      = (q{}) x 2;
local @ENV{qw(AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY)} = ($key, $secret);
my $node = start_node('main');
create_events($node);
query($node, <<'SQL');
CALL stream(1, 2, 20000);
CALL write(3, 500);
SQL

s3('PUT', 'bucket', qw(--retry 30 --retry-delay 1 --retry-all-errors));

sub server ($endpoint) {
    return <<"SQL";
CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw
  OPTIONS (url 's3://bucket/a b+c&é/vault', endpoint '$endpoint', region 'eu-test-1');
CREATE USER MAPPING FOR CURRENT_USER SERVER vault
  OPTIONS (access_key_id '$key', secret_access_key '$secret');
SQL
}
my $prefix  = 'bucket/a%20b%2Bc%26%C3%A9/vault';
my $archive = "CALL asof.archive('vault', '{events}')";

query($node, server("http://localhost:$port") . $archive);
new_database($node, 'clone', server('http://127.0.0.1:' . $flaky->sockport));
query($node, "CALL asof.restore('vault', 'public')", 'clone');
is(digest_of($node, 'events', 'clone'), digest_of($node, 'events'),
    'a restore gets through refusals and short answers');
is(indexes_of($node, 'clone'), indexes_of($node), 'and reads the footers by range');

query($node, <<"SQL", 'clone');
INSERT INTO events SELECT id, 4, md5(id::text) FROM generate_series(1, 60000) id;
SELECT asof.compact('events');
$archive;
CALL asof.reclaim('vault', '0');
SQL
like(error_of($node, $archive), qr/55000: another database/, 'the other database is the loser');

# These sort before the archive's objects, and fill the listing's first page.
s3('PUT', "$prefix/objects/-[1-1000]", qw(--data x --parallel --parallel-max 4));
query($node, "CALL asof.restore('vault', 'copy')");
is(digest_of($node, 'copy.events'), digest_of($node, 'events', 'clone'),
    'a run gets through uploads whose answers are lost');
is(indexes_of($node), indexes_of($node, 'clone'), 'a listing goes past its first page');
is(query($node, 'SELECT (SELECT count(*) FROM vault.commits), count(*) FROM vault.objects'),
    '1|2', 'reclaiming has left one commit, its segment and its seal');

my $object = sprintf 'objects/%020d', query($node, 'SELECT min(object_seq) FROM vault.objects');
s3('PUT', "$prefix/$object", '--data', q{});
like(error_of($node, "CALL asof.restore('vault', 'half')"),
    qr/XX001: object "$object" is damaged/, 'an empty object is named');
s3('DELETE', "$prefix/$object");
like(error_of($node, "CALL asof.restore('vault', 'half')"),
    qr/58P01: object "$object" is missing/, 'a missing object is named');

like(error_of($node, "ALTER SERVER vault OPTIONS (SET url 's3://bucket/race'); $archive", 'clone'),
    qr/55006.*it created "objects.0{20}" first/, 'the loser of a race for a name gets an error');
is(s3('GET', 'bucket/race/objects/' . '0' x 20), 'the winner', 'and has overwritten nothing');

sub error_after ($change) { return error_of($node, "BEGIN; $change; CALL asof.reindex('vault')") }
my $mapping = 'ALTER USER MAPPING FOR CURRENT_USER SERVER vault OPTIONS';
like(error_after("$mapping (SET secret_access_key 'mistaken')"),
    qr/\A(?!.*mistaken).*42501.*SignatureDoesNotMatch/s, 'a wrong secret is refused, and not shown');
like(error_after("$mapping (ADD session_token 'expired')"), qr/InvalidToken/, 'a token is sent');
like(error_after("$mapping (DROP access_key_id, DROP secret_access_key)"),
    qr/42501.*AccessDenied/, 'the environment supplies no credentials');
like(error_after("$mapping (DROP secret_access_key)"), qr/HV00J.*secret_access_key/, 'half a key');
like(error_after('DROP USER MAPPING FOR CURRENT_USER SERVER vault'), qr/42704/, 'no user mapping');
like(error_after("ALTER SERVER vault OPTIONS (SET url 's3://absent')"),
    qr/58030.*NoSuchBucket/, 'a missing bucket is not an empty one');
like(error_after("ALTER SERVER vault OPTIONS (SET endpoint 'http://127.0.0.1:${\ $silent->sockport}');"
          . "SET statement_timeout = '200ms'"), qr/57014/, 'a request that hangs can be cancelled');

done_testing();
