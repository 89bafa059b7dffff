import edu.cmu.tetrad.data.DataSet;
import edu.cmu.tetrad.data.SimpleDataLoader;
import edu.cmu.tetrad.graph.Edge;
import edu.cmu.tetrad.graph.Endpoint;
import edu.cmu.tetrad.graph.Graph;
import edu.cmu.tetrad.search.Boss;
import edu.cmu.tetrad.search.Pc;
import edu.cmu.tetrad.search.PermutationSearch;
import edu.cmu.tetrad.search.score.SemBicScore;
import edu.cmu.tetrad.search.test.IndTestChiSquare;
import edu.cmu.tetrad.search.test.IndTestConditionalGaussianLrt;
import edu.cmu.tetrad.search.test.IndTestFisherZ;
import edu.pitt.dbmi.data.reader.Delimiter;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.List;

/** For peers.py: FILE pc|boss fisherz|chisq|mixed. Prints the CPU seconds, then the ends of each arc. */
class Tetrad {
    // Java compiles as it goes, so a quick search is repeated until it has warmed up.
    static final int MOST_RUNS = 5;
    static final int MOST_LEVELS = 15;
    static final double ENOUGH_SECONDS = 20;

    public static void main(String[] words) throws Exception {
        File file = new File(words[0]);
        DataSet data = switch (words[2]) {
            case "chisq" -> SimpleDataLoader.loadDiscreteData(file, "//", '"', "*", true, Delimiter.COMMA, false);
            case "mixed" -> SimpleDataLoader.loadMixedData(file, "//", '"', "*", true, MOST_LEVELS, Delimiter.COMMA, false);
            default -> SimpleDataLoader.loadContinuousData(file, "//", '"', "*", true, Delimiter.COMMA, false);
        };
        Graph graph = null;
        double best = Double.MAX_VALUE, first = seconds();
        for (int run = 0; run < MOST_RUNS && seconds() - first < ENOUGH_SECONDS; run++) {
            double started = seconds();
            graph = search(words[1], data);
            best = Math.min(best, seconds() - started);
        }
        List<String> names = data.getVariableNames();
        StringBuilder line = new StringBuilder("\n" + best);
        for (Edge edge : graph.getEdges()) {
            int a = names.indexOf(edge.getNode1().getName()), b = names.indexOf(edge.getNode2().getName());
            boolean toA = edge.getEndpoint1() == Endpoint.ARROW, toB = edge.getEndpoint2() == Endpoint.ARROW;
            if (toB || !toA) line.append(" " + a + " " + b);
            if (toA || !toB) line.append(" " + b + " " + a);
        }
        System.out.println(line);
    }

    static Graph search(String method, DataSet data) throws InterruptedException {
        if (method.equals("boss")) {
            return new PermutationSearch(new Boss(new SemBicScore(data, 2, true))).search();
        }
        Pc pc = new Pc(data.isMixed() ? new IndTestConditionalGaussianLrt(data, 0.05, true)
                : data.isDiscrete() ? new IndTestChiSquare(data, 0.05) : new IndTestFisherZ(data, 0.05));
        pc.setStable(true);
        return pc.search();
    }

    static double seconds() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
    }
}
