CREATE FOREIGN TABLE prices (
  symbol     text      OPTIONS (role 'key'),
  checkpoint bigint    OPTIONS (role 'checkpoint'),
  price      numeric   OPTIONS (role 'tombstone_if_null'),
  valid      int8range OPTIONS (role 'valid')
) SERVER asof;
INSERT INTO prices VALUES ('ACME', 10, 5.00), ('ACME', 20, 6.50), ('ZED', 10, 80), ('ZED', 30, NULL);

SELECT symbol, price FROM prices WHERE asof.at(valid, 15) ORDER BY symbol;
SELECT symbol, price FROM prices WHERE asof.at(valid, 30) ORDER BY symbol;
SELECT * FROM asof.verify('prices');
