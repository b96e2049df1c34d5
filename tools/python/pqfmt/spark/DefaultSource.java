// What Spark finds for format("pqfmt"). provider.py says why it exists, and compiles it with Janino,
// which knows no generics or lambdas.
package pqfmt;

import java.util.*;
import org.apache.spark.sql.connector.catalog.*;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.*;
import org.apache.spark.sql.connector.write.*;
import org.apache.spark.sql.execution.datasources.v2.python.*;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.*;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

public class DefaultSource implements TableProvider, SupportsRead, SupportsWrite {
    private final PythonDataSourceV2 listed = new PythonDataSourceV2();
    private CaseInsensitiveStringMap options;
    private StructType schema;
    private String pythonName;

    private void configure(Map given) {
        if (options != null) return;
        options = new CaseInsensitiveStringMap(given);
        pythonName = options.containsKey("planned")
            ? options.get("planned") : SQLConf.get().getConfString("spark.pqfmt.source", null);
        if (pythonName == null)
            throw new IllegalStateException("call pqfmt.spark.register with this session first");
        listed.setShortName(pythonName);
    }

    public StructType inferSchema(CaseInsensitiveStringMap given) {
        configure(given.asCaseSensitiveMap());
        return listed.inferSchema(options);
    }

    public Table getTable(StructType schema, Transform[] partitioning, Map properties) {
        configure(properties);
        this.schema = schema;
        return this;
    }

    public boolean supportsExternalMetadata() { return true; }

    public String name() { return "pqfmt"; }

    public StructType schema() { return schema; }

    public Set capabilities() {
        return EnumSet.of(TableCapability.BATCH_READ, TableCapability.BATCH_WRITE,
                          TableCapability.TRUNCATE);
    }

    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
        throw new UnsupportedOperationException(
            "a data source cannot range its rows; use pqfmt.spark.write(df, path)");
    }

    // A query may give options to a table of the catalog, whose files and columns are settled.
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap given) {
        for (String name : new String[] {"columns", "where", "keys"})
            if (given.containsKey(name) && !given.get(name).equals(options.get(name)))
                throw new IllegalArgumentException(
                    "the option '" + name + "' belongs in CREATE TABLE; a query cannot change it");
        return new Builder();
    }

    // It shares the files that were listed for the DataFrame, but not its reader.
    class OneScan extends PythonDataSourceV2 {
        public PythonDataSourceCreationResult getOrCreateDataSourceInPython(
            String name, CaseInsensitiveStringMap options, scala.Option columns) {
            synchronized (listed) {
                return listed.getOrCreateDataSourceInPython(name, options, columns);
            }
        }
    }

    class Builder implements SupportsPushDownFilters, SupportsPushDownRequiredColumns {
        private Filter[] filters = new Filter[0];
        private StructType columns = schema;

        // Spark is told to apply them all again, so the reader may leave out any.
        public Filter[] pushFilters(Filter[] pushed) { return filters = pushed; }

        public Filter[] pushedFilters() { return filters; }

        // Structs stay whole. Rows need a column to be counted by.
        public void pruneColumns(StructType required) {
            StructField smallest = schema.fields()[0];
            columns = new StructType();
            for (StructField field : schema.fields()) {
                if (required.getFieldIndex(field.name()).isDefined()) columns = columns.add(field);
                if (field.dataType().defaultSize() < smallest.dataType().defaultSize())
                    smallest = field;
            }
            if (columns.length() == 0) columns = columns.add(smallest);
        }

        public Scan build() {
            PythonDataSourceV2 source = new OneScan();
            source.setShortName(pythonName);
            Table table = source.getTable(columns, new Transform[0], options);
            ScanBuilder scan = ((SupportsRead) table).newScanBuilder(options);
            try {
                if (filters.length > 0) ((SupportsPushDownFilters) scan).pushFilters(filters);
            } catch (Exception error) {
                // PySpark fails on a value that Python lacks, such as the year 10000. Any other
                // failure will recur without the filters.
                if (!(error instanceof org.apache.spark.sql.AnalysisException)) throw error;
            }
            return scan.build();
        }
    }
}
