# Comes before each page's examples, and makes the files that they take for granted.
set -eu -o pipefail
export HOME="$PWD"

# A failure on the left of `&&` would not stop the script by itself.
# From diff, 1 is an answer.
permafrost() { "$BINARY" "$@" || [[ $? = 1 && $1 = diff ]] || exit; }

# Nothing is built here: `cargo run --release -- ARGUMENTS` runs the binary under test.
cargo() { if [ "$1" = run ]; then permafrost "${@:4}"; fi; }

header=day,region,customer,cost,price,note
printf '%s\n' $header 2027-01-04,north,Ann,7.25,12.50,refund 2027-01-05,south,Bob,3.00,4.75, >sales.csv
printf '%s\n' $header 2027-02-01,north,Cy,1.10,2.20, >february.csv
cp sales.csv orders.csv
gzip <sales.csv >big.csv.gz
mkdir -p logs sales data/sales/region=north
printf '%s\n' day,price 2027-01-04,12.50 >data/sales/region=north/day.csv
echo 'Checked.' >data/notes.txt
permafrost freeze sales.csv -o sales/2026-01.permafrost
for day in 1 2; do echo "{\"day\": $day}" | gzip >logs/2027-01-0$day.jsonl.gz; done
printf '%s\n' month,origin,dep_delay 7,JFK,75 | permafrost freeze - -o flights.permafrost
permafrost thaw flights.permafrost -o customers.parquet
set -x
