"""The data source, in real Spark in local mode."""

import datetime
import os
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

import permafrost_archive as pf

pytest.importorskip("pyspark")

from pyspark import TaskContext  # noqa: E402
from pyspark.errors import PySparkException  # noqa: E402
from pyspark.sql import DataFrame, SparkSession  # noqa: E402
from pyspark.sql.datasource import DataSource, DataSourceReader, EqualTo, GreaterThan, Not  # noqa: E402

from permafrost_archive.spark import PermafrostDataSource, register  # noqa: E402


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory, aws: Any) -> Iterator[SparkSession]:
    """Its workers inherit the environment in which it starts, with the address of `aws`."""
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.session.timeZone": "Asia/Kathmandu",
        "spark.sql.python.filterPushdown.enabled": "true",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.delenv("PERMAFROST_KEY", raising=False)
        # Two tasks at a time, and two attempts at each.
        session = SparkSession.builder.master("local[2,2]").config(map=dict(settings)).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    register(session)
    yield session
    session.stop()


def load(spark: SparkSession, path: Path, **options: Any) -> DataFrame:
    return spark.read.format("permafrost").load(str(path.absolute()), **options)


def save(frame: DataFrame, path: Path | str, mode: str = "append", **options: Any) -> None:
    frame.write.format("permafrost").save(str(path), mode=mode, level="fast", **options)


def ids(frame: DataFrame) -> list[int]:
    return sorted(row.id for row in frame.select("id").collect())


def stored_ids(path: Path | str, **options: Any) -> list[int]:
    return list(pf.thaw(path, **options)["id"].to_pylist())


def failing(attempts: int) -> Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]]:
    """Fails this many attempts at the second task, after each has passed on its rows."""

    def pass_on(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield from batches
        task = TaskContext.get()
        if task and task.partitionId() == 1 and task.attemptNumber() < attempts:
            raise RuntimeError("the task was told to fail")

    return pass_on


def test_a_folder_is_one_table_with_a_task_for_each_run(spark: SparkSession, folder: Path) -> None:
    for name, text in [("a", "id,code\n0,7\n1,8\n2,9\n"), ("b", "id,depth,code\n3,1.5,007\n")]:
        Path(f"{name}.csv").write_text(text)
        pf.freeze(f"{name}.csv", f"{name}.permafrost", chunk_rows=2)
    frame = load(spark, folder / "*.permafrost", task_bytes=1)
    assert frame.rdd.getNumPartitions() == 3
    expected = [(0, "7", None), (1, "8", None), (2, "9", None), (3, "007", 1.5)]
    assert [tuple(row) for row in frame.collect()] == expected


def test_the_options_where_and_columns_skip_tasks(spark: SparkSession, frozen: Path) -> None:
    frame = load(spark, frozen, where="id BETWEEN 150 AND 151", columns="depth, id", task_bytes=1)
    assert frame.rdd.getNumPartitions() == 1
    assert [tuple(row) for row in frame.collect()] == [(18.75, 150), (18.875, 151)]


def test_one_querys_filter_does_not_reach_another(spark: SparkSession, frozen: Path) -> None:
    frame = load(spark, frozen)
    assert ids(frame.filter("id = 1").union(frame.filter("id = 2"))) == [1, 2]
    assert frame.count() == 300


def test_spark_still_shares_one_querys_filter_with_others(spark: SparkSession) -> None:
    """The fault for which `pushdown` is off, in a source that has nothing of ours. Once this fails, turn it on."""

    class Reader(DataSourceReader):
        wanted = (1, 2, 3)

        def pushFilters(self, filters: list[Any]) -> list[Any]:
            for given in filters:
                if isinstance(given, EqualTo):
                    self.wanted = (given.value,)  # type: ignore[assignment]
            return filters

        def read(self, partition: Any) -> Iterator[tuple[int]]:
            return ((number,) for number in self.wanted)

    class Toy(DataSource):
        def schema(self) -> str:
            return "id long"

        def reader(self, schema: Any) -> Reader:
            return Reader()

    spark.dataSource.register(Toy)
    frame = spark.read.format("Toy").load()
    # The branches of one query share a reader too, so a reader cannot even tell by the query which rows are meant.
    assert ids(frame.filter("id = 1").union(frame)) == [1, 1], "the right answer is [1, 1, 2, 3]"
    assert ids(frame) == [1], "the right answer is [1, 2, 3]"


NAN = float("nan")
MIDNIGHT = datetime.datetime(2027, 1, 1)
TICK = datetime.timedelta(microseconds=1)
AWKWARD = {
    "id": pa.array(range(6)),
    "f": pa.array([NAN, -0.0, 0.1, None, float("inf"), -1], pa.float32()),
    'Say "hi"': pa.array(["it's", "IT'S", "5%_!\\", None, "\U0001f9ca", "\uffff"]).dictionary_encode(),
    "at": pa.array([MIDNIGHT + TICK * n for n in range(-2, 3)] + [None], pa.timestamp("ns", "Asia/Tokyo")),
    "local": pa.array([MIDNIGHT + TICK * n for n in range(-2, 3)] + [None], pa.timestamp("us")),
    "day": pa.array([datetime.date(1500, 1, n) for n in range(1, 7)]),
    "big": pa.array([0, 1, 2**63, 2**64 - 1, None, 5], pa.uint64()),
    "price": pa.array([Decimal(n) / 4 for n in range(6)], pa.decimal128(9, 2)),
    "raw": pa.array([b"", b"\x00", b"'", b"\xff", None, b"a"]),
    "flag": pa.array([True, False, None] * 2),
}
SAY = '`say "HI"`'
CONDITIONS = [
    "f > 1",
    "f in (float('nan'), float(0), float(0.1), null)",
    "not (f <=> float(0.1)) and f <= float('nan') and flag is not null",
    f"""{SAY} = "it's" """,
    f"{SAY} > '\uffff'",
    f"contains({SAY}, '%_!\\\\')",
    f"not startswith({SAY}, 'I') and not endswith({SAY}, '_')",
    "at >= timestamp'2027-01-01 05:45:00' and local < timestamp_ntz'2027-01-01 00:00:00.000002'",
    "day <> date'1500-01-04' and big > 9223372036854775807 and price >= 0.5",
    "raw not in (X'27', X'') and raw < X'80' and not flag",
]


def test_pushed_filters_keep_the_rows_that_spark_keeps(spark: SparkSession, folder: Path) -> None:
    pf.freeze(pa.table(AWKWARD), "a.permafrost", chunk_rows=2, level="fast")
    plain = load(spark, folder)

    def matches(frames: list[DataFrame]) -> list[tuple[int, int]]:
        parts = (frame.filter(CONDITIONS[n]).selectExpr(str(n), "id") for n, frame in enumerate(frames))
        return sorted((row[0], row[1]) for row in reduce(DataFrame.union, parts).collect())

    expected = matches([plain] * len(CONDITIONS))
    assert {number for number, _ in expected} == set(range(len(CONDITIONS)))
    assert matches([load(spark, folder, pushdown=True) for _ in CONDITIONS]) == expected


def test_pushed_filters_leave_rows_unread(frozen: Path) -> None:
    source = PermafrostDataSource({"path": str(frozen), "pushdown": "true"})
    reader = source.reader(source.schema())
    reader.pushFilters([GreaterThan(("id",), 295), Not(EqualTo(("site",), "O'Tarn"))])
    batches: list[Any] = [batch for task in reader.partitions() for batch in reader.read(task)]
    assert pa.Table.from_batches(batches)["id"].to_pylist() == [296, 297]


def test_an_ordered_category_is_left_to_spark() -> None:
    pf.freeze(pa.table({"risk": pa.DictionaryArray.from_arrays([0, 1], ["low", "high"], ordered=True)}), "a.permafrost")
    source = PermafrostDataSource({"path": "a.permafrost", "pushdown": "true"})
    reader = source.reader(source.schema())
    reader.pushFilters([GreaterThan(("risk",), "high")])
    batches: list[Any] = [batch for task in reader.partitions() for batch in reader.read(task)]
    assert "low" in pa.Table.from_batches(batches)["risk"].to_pylist()


def test_types_that_spark_lacks_keep_their_values(spark: SparkSession, folder: Path) -> None:
    long = "1" + "0" * 45 + ".50"
    columns = {
        "byte": pa.array([255], pa.uint8()),
        "long": pa.array([Decimal(long)], pa.decimal256(76, 2)),
        "time": pa.array([datetime.time(13, 5, 9)], pa.time32("s")),
        "view": pa.array(["text"], pa.string_view()),
        "json": pa.array(["[1]"], pa.json_()),
        "nested": pa.array([{"all": [2**32 - 1]}], pa.struct([("all", pa.large_list(pa.uint32()))])),
        "nothing": pa.nulls(1),
        "fine": pa.array([1], pa.timestamp("ns")),
    }
    pf.freeze(pa.table(columns), "a.permafrost", level="fast")
    row = load(spark, folder, columns=",".join(list(columns)[:-1])).collect()[0]
    assert list(row.asDict(True).values()) == [255, long, "13:05:09", "text", "[1]", {"all": [2**32 - 1]}, None]
    with pytest.raises(PySparkException, match="cannot hold column 'fine' exactly"):
        load(spark, folder).collect()


def test_what_is_written_reads_back(spark: SparkSession, folder: Path) -> None:
    frame = spark.range(0, 6, 1, 3).selectExpr(
        "id",
        "timestamp_micros(id) as at",
        "cast(id / 4 as decimal(9, 2)) as price",
        "map('k', array(id, null)) as lookup",
        "named_struct('day', date'1500-01-01', 'gap', interval 1 second) as inner",
        "if(id = 1, null, cast('nan' as float)) as f",
    )
    save(frame, folder / "out")
    assert repr(load(spark, folder / "out").collect()) == repr(frame.collect())
    assert len(list(folder.glob("out/*/*.permafrost"))) == 3
    assert pf.open("out").schema.field("at").type == pa.timestamp("us", "UTC")


def test_appends_keep_their_order_and_an_empty_one_its_columns(spark: SparkSession, folder: Path) -> None:
    save(spark.range(0, 0), folder / "out")
    assert pf.thaw("out").equals(pa.schema([pa.field("id", pa.int64(), False)]).empty_table())
    save(spark.range(0, 2, 1, 4), folder / "out")
    save(spark.range(2, 3, 1, 1), folder / "out")
    assert stored_ids(folder / "out") == [0, 1, 2]


def test_a_task_that_fails_once_repeats_no_row(spark: SparkSession, folder: Path) -> None:
    save(spark.range(0, 100, 1, 2).mapInArrow(failing(1), "id long"), folder / "out")
    assert stored_ids(folder / "out") == list(range(100))


def test_an_attempt_that_finishes_unheard_repeats_no_row(spark: SparkSession, folder: Path) -> None:
    """As when an executor is lost, or a speculative twin ends after the commit."""
    source = PermafrostDataSource({"path": "out"})
    writer: Any = source.writer(spark.range(1).schema, False)

    def attempt() -> Any:
        return writer.write(iter([pa.record_batch({"id": [1, 2]})]))

    attempt()
    writer.commit([attempt()])
    attempt()
    with pytest.warns(pf.PermafrostWarning, match="has not committed"):
        assert stored_ids(folder / "out") == [1, 2]
    assert ids(load(spark, folder / "out")) == [1, 2]


def test_an_aborted_job_and_overwrite_change_nothing(spark: SparkSession, folder: Path) -> None:
    save(spark.range(0, 3, 1, 1), folder / "out")
    before = sorted(folder.rglob("*"))
    with pytest.raises(Exception, match="told to fail"):
        save(spark.range(0, 100, 1, 2).mapInArrow(failing(2), "id long"), folder / "out")
    with pytest.raises(PySparkException, match="never deletes"):
        save(spark.range(5), folder / "out", mode="overwrite")
    assert sorted(folder.rglob("*")) == before
    assert stored_ids(folder / "out") == [0, 1, 2]


def test_a_prefix_shows_each_row_of_a_committed_job_once(spark: SparkSession, aws: Any) -> None:
    prefix = "s3://totals/by day/"
    aws.client("s3").create_bucket(Bucket="totals")
    kms = "aws-kms://" + aws.client("kms").create_key()["KeyMetadata"]["Arn"]
    save(spark.range(0, 100, 1, 2).mapInArrow(failing(1), "id long"), prefix, kms=kms)
    assert stored_ids(prefix, kms=kms) == list(range(100))

    with pytest.raises(Exception, match="told to fail"):
        save(spark.range(100, 200, 1, 2).mapInArrow(failing(2), "id long"), prefix, kms=kms)
    writer: Any = PermafrostDataSource({"path": prefix, "kms": kms}).writer(spark.range(1).schema, False)
    attempts = [writer.write(iter([pa.record_batch({"id": [200]})])) for _ in range(2)]
    writer.commit(attempts[1:])
    assert ids(spark.read.format("permafrost").load(prefix, kms=kms, task_bytes=1)) == [*range(100), 200]


def test_keys_come_from_a_file(spark: SparkSession, folder: Path) -> None:
    pf.keygen(key_file := os.fspath(folder / "key"))
    save(spark.range(0, 3, 1, 1), folder / "out", keyFile=key_file)
    assert ids(load(spark, folder / "out", key_file=key_file)) == [0, 1, 2]
    with pytest.raises(PySparkException, match="it is encrypted"):
        load(spark, folder / "out")


@pytest.mark.parametrize(("name", "words"), [("password", "Spark logs"), ("key_flie", "there is no option")])
def test_a_secret_or_an_unknown_option_is_refused_unprinted(spark: SparkSession, name: str, words: str) -> None:
    with pytest.raises(pf.UsageError, match=words) as caught:
        PermafrostDataSource({"path": "out", name: "hunter2"}).writer(spark.range(1).schema, False)
    assert "hunter2" not in str(caught.value) and not Path("out").exists()


def test_a_given_schema_picks_columns_and_changes_no_type(spark: SparkSession, frozen: Path) -> None:
    reader = spark.read.format("permafrost")
    assert reader.schema("site string, id long").load(str(frozen.absolute())).first() == ("Esker", 0)
    with pytest.raises(PySparkException, match="the archives hold struct<depth:double>"):
        reader.schema("depth float").load(str(frozen.absolute())).collect()


def test_a_source_and_a_limit_choose_rows(spark: SparkSession) -> None:
    Path("days").mkdir()
    Path("days/a.csv").write_text("id,n\n1,0\n2,0\n")
    Path("days/b.csv").write_text("id,n\n3,0\n4,0\n5,0\n")
    pf.freeze("days", "days.permafrost", chunk_rows=1)
    path = Path("days.permafrost")
    assert ids(load(spark, path, source="b.csv", task_bytes=1)) == [3, 4, 5]
    assert ids(load(spark, path, limit=3, where="id > 1", task_bytes=1, pushdown=True).filter("id > 2")) == [3, 4]
