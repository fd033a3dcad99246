package workloads;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.FutureTask;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.IntPoint;
import org.apache.lucene.document.NumericDocValuesField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.SerialMergeScheduler;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.PhraseQuery;
import org.apache.lucene.search.PrefixQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.Sort;
import org.apache.lucene.search.SortField;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.store.ByteBuffersDirectory;
import org.apache.lucene.store.Directory;

/**
 * Indexes and searches seeded text whose words follow Zipf's law; every round is the same work.
 * Takes commands from its arguments or, with none, from standard input, and answers each with a line:
 *
 * <pre>
 * rounds=N   runs N rounds, and prints the nanoseconds taken
 * idle=MS    sleeps
 * jfr=FILE   starts Flight Recorder with its "profile" settings
 * jfr-stop   stops it, and writes the file
 * </pre>
 */
public final class Lucene {
    private static final int WORDS = 30_000;
    private static final int DOCUMENTS = 3_000;
    private static final int QUERIES = 1_500;

    private final String[] words = new String[WORDS];
    private final String[] texts = new String[DOCUMENTS];
    private Recording recording;

    private Lucene() {
        Random random = new Random(1);
        for (int i = 0; i < WORDS; i++) {
            char[] letters = new char[3 + random.nextInt(7)];
            for (int at = 0; at < letters.length; at++) {
                letters[at] = (char) ('a' + random.nextInt(26));
            }
            words[i] = new String(letters);
        }
        for (int i = 0; i < DOCUMENTS; i++) {
            StringBuilder text = new StringBuilder();
            for (int left = 20 + random.nextInt(200); left > 0; left--) {
                text.append(word(random)).append(left % 12 == 0 ? ". " : " ");
            }
            texts[i] = text.toString();
        }
    }

    private String word(Random random) {
        return words[(int) Math.pow(WORDS, random.nextDouble()) - 1];
    }

    private void index(Directory directory) throws IOException {
        IndexWriterConfig config = new IndexWriterConfig(new StandardAnalyzer())
                .setMaxBufferedDocs(DOCUMENTS / 12)
                .setMergeScheduler(new SerialMergeScheduler());
        try (IndexWriter writer = new IndexWriter(directory, config)) {
            for (int i = 0; i < DOCUMENTS; i++) {
                Document document = new Document();
                document.add(new TextField("body", texts[i], Field.Store.YES));
                document.add(new IntPoint("number", i));
                document.add(new NumericDocValuesField("length", texts[i].length()));
                writer.addDocument(document);
            }
        }
    }

    private Query term(Random random) {
        return new TermQuery(new Term("body", word(random)));
    }

    private Query query(Random random) {
        BooleanQuery.Builder both = new BooleanQuery.Builder();
        return switch (random.nextInt(6)) {
            case 0 -> term(random);
            case 1 -> both.add(term(random), Occur.MUST).add(term(random), Occur.MUST).build();
            case 2 -> both.add(term(random), Occur.SHOULD).add(term(random), Occur.SHOULD).build();
            case 3 -> new PhraseQuery("body", word(random), word(random));
            case 4 -> new PrefixQuery(new Term("body", word(random).substring(0, 2)));
            default -> both.add(term(random), Occur.MUST)
                    .add(IntPoint.newRangeQuery("number", 0, random.nextInt(DOCUMENTS)), Occur.FILTER)
                    .build();
        };
    }

    private long search(Directory directory) throws IOException {
        Random random = new Random(2);
        Sort byLength = new Sort(new SortField("length", SortField.Type.LONG));
        long hits = 0;
        try (DirectoryReader reader = DirectoryReader.open(directory)) {
            IndexSearcher searcher = new IndexSearcher(reader);
            for (int i = 0; i < QUERIES; i++) {
                Query query = query(random);
                hits += (i % 4 == 0 ? searcher.search(query, 10, byLength)
                        : searcher.search(query, 10)).totalHits.value;
            }
        }
        return hits;
    }

    private long rounds(int count) throws IOException {
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            try (Directory directory = new ByteBuffersDirectory()) {
                index(directory);
                if (search(directory) == 0) {
                    throw new AssertionError("nothing was found");
                }
            }
        }
        return System.nanoTime() - start;
    }

    private String obey(String command) throws Exception {
        String[] parts = command.split("=", 2);
        switch (parts[0]) {
            case "rounds" -> {
                return Long.toString(rounds(Integer.parseInt(parts[1])));
            }
            case "jfr" -> {
                recording = new Recording(Configuration.getConfiguration("profile"));
                recording.setDestination(Path.of(parts[1]));
                recording.start();
            }
            case "idle" -> Thread.sleep(Long.parseLong(parts[1]));
            case "jfr-stop" -> recording.stop();
            default -> throw new IllegalArgumentException(command);
        }
        return "done";
    }

    private void serve(String[] commands) throws Exception {
        System.out.println("ready");
        for (String command : commands) {
            System.out.println(obey(command));
        }
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String command; commands.length == 0 && (command = in.readLine()) != null;) {
            System.out.println(obey(command));
        }
    }

    // On a thread of its own, because the kernel knows the main thread only as "java".
    public static void main(String[] args) throws Exception {
        FutureTask<Void> task = new FutureTask<>(() -> {
            new Lucene().serve(args);
            return null;
        });
        new Thread(task, "lucene").start();
        task.get();
    }
}
