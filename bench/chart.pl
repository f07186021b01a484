#!/usr/bin/perl
# chart.pl <RESULTS: the lines that `record` wrote for chain, as an SVG chart of their ratios.
use strict;
use warnings;
use List::Util qw(max min);

# The rows whose rival is a plain table, and a higher ratio is the aim.
my %DRAWN = map { $_ => 1 }
  qw(point batch loader join state page recent busy load size stream update prune rewind follow archive);
my @TICKS = ( 1, 2, 5, 10, 20, 50 );
my ( $LEFT, $TOP, $PLOT_WIDTH, $LINE ) = ( 270, 48, 440, 18 );
my ( $LOWEST, $HIGHEST ) = ( 0.7, 60 );

sub x_of {
    my ($ratio) = @_;
    my $shown = max( $LOWEST, min( $HIGHEST, $ratio ) );
    return sprintf '%.1f', $LEFT + $PLOT_WIDTH * log( $shown / $LOWEST ) / log( $HIGHEST / $LOWEST );
}

sub text {
    my ( $x, $y, $anchor, $words ) = @_;
    return qq{<text x="$x" y="$y" text-anchor="$anchor">$words</text>\n};
}

sub rule {
    my ( $x, $top, $bottom, $colour ) = @_;
    return qq{<path d="M$x ${top}V$bottom" stroke="$colour"/>\n};
}

sub bar {
    my ( $top, $label, $ratio, $target ) = @_;
    my ( $from, $to ) = sort { $a <=> $b } x_of(1), x_of($ratio);
    my $colour = $ratio >= $target ? '#2f7d5b' : '#8fb8de';
    return text( $LEFT - 8, $top + 11, 'end', $label ),
      qq{<path d="M$from ${top}H${to}v13H${from}z" fill="$colour"/>\n},
      rule( x_of($target), $top - 1, $top + 14, 'black' ),
      text( $LEFT + $PLOT_WIDTH + 44, $top + 11, 'end', sprintf '%.1f×', $ratio );
}

my @bars;
while ( my $line = <> ) {
    my ( $data, $row, $work, undef, $targets, $rival, $ours ) = split /\t/xms, $line;
    my ($tuned) = $targets =~ /[ ]([\d.]+)\z/xms;
    next if $data ne 'chain' || !$DRAWN{$row} || !$tuned;
    push @bars, [ "$row: $work", $rival / $ours, $tuned ];
}

my $bottom = $TOP + $LINE * @bars;
printf qq{<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif"}
  . qq{ font-size="12">\n<rect width="100%%" height="100%%" fill="white"/>\n},
  $LEFT + $PLOT_WIDTH + 56, $bottom + 8;
print text( 8, 16, 'start', 'The best plain table ÷ a history table. A black mark is the tuned target.' );
for my $tick (@TICKS) {
    print rule( x_of($tick), $TOP - 6, $bottom, '#ddd' ), text( x_of($tick), $TOP - 10, 'middle', "$tick×" );
}
print bar( $TOP + $LINE * $_, @{ $bars[$_] } ) for 0 .. $#bars;
print "</svg>\n";
