"""Prints the ids that PyIceberg reads from a metadata file, one line for each snapshot."""
import sys

from pyiceberg.table import StaticTable

table = StaticTable.from_metadata(sys.argv[1])
for snapshot in table.snapshots():
    ids = table.scan(snapshot_id=snapshot.snapshot_id).to_arrow()["id"].to_pylist()
    print(snapshot.snapshot_id, ",".join(map(str, sorted(ids))), sep="\t")
