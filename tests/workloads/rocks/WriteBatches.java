import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/** RocksDB's write batches, for NativeLeaks. */
public class WriteBatches implements NativeLeaks.Resource<WriteBatch> {
    private final byte[] value = new byte[1000];

    public WriteBatches() {
        RocksDB.loadLibrary();
    }

    @Override
    public WriteBatch open() throws RocksDBException {
        WriteBatch batch = new WriteBatch();
        for (byte key = 0; key < 50; key++) {
            batch.put(new byte[] {key}, value);
        }
        return batch;
    }

    @Override
    public void close(WriteBatch batch) {
        batch.close();
    }
}
