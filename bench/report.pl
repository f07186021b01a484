#!/usr/bin/perl
# report.pl [--brief] <RESULTS: the lines that `record` wrote, as a Markdown table or as progress.
use strict;
use warnings;
use List::Util qw(min);

my %SCALES = (
    us    => [ 1000, qw(µs ms s) ],
    bytes => [ 1024, qw(B kB MB GB) ],
);

sub quantity {
    my ( $value, $unit ) = @_;
    return q{} if $value eq q{};
    my ( $step, @names ) = @{ $SCALES{$unit} };
    while ( $value >= $step && @names > 1 ) {
        $value /= $step;
        shift @names;
    }
    return sprintf '%.*f %s', ( $value < 10 ? 2 : $value < 100 ? 1 : 0 ), $value, $names[0];
}

sub verdict {
    my ( $target, $met ) = @_;
    return $met ? "$target met" : "$target **missed**";
}

sub verdicts {
    my ($result) = @_;
    my ( $rival, $ours ) = @{$result}{qw(rival ours)};
    if ( $result->{targets} =~ /\A[+](\d+)\z/xms ) {
        my $limit = ( $rival || 0 ) + $1;
        return ( verdict( 'under ' . quantity( $limit, $result->{unit} ), $ours < $limit ), q{} );
    }
    my @targets = split q{ }, $result->{targets};

    # The targets are chain's, or shop's for lookup; other data only has to keep up with the rival.
    @targets = map { min( $_, 1 ) } @targets
      if $result->{data} ne 'chain' && $result->{row} ne 'lookup';
    return map { verdict( $_, $rival / $ours >= $_ ) } @targets;
}

my $brief = @ARGV && $ARGV[0] eq '--brief' && shift;
if ( !$brief ) {
    print "| Data | Row | Work | Rival | Ours | Ratio | First | Tuned | The rival's SQL |\n";
    print "|---|---|---|--:|--:|--:|---|---|---|\n";
}
while ( my $line = <> ) {
    chomp $line;
    my %result;
    @result{qw(data row work unit targets rival ours note)} = split /\t/xms, $line, -1;
    my ( $rival, $ours ) = map { quantity( $result{$_}, $result{unit} ) } qw(rival ours);
    my $ratio = $rival && sprintf '%.2f', $result{rival} / $result{ours};
    if ($brief) {
        print "$result{row}, $result{work}: $ours", $rival && " against $rival, ratio $ratio", "\n";
        next;
    }
    my @cells = ( @result{qw(data row work)}, $rival, $ours, $ratio, verdicts( \%result ) );
    print '| ', join( ' | ', @cells, $result{note} ), " |\n";
}
