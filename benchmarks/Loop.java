import com.yahoo.labs.samoa.instances.Attribute;
import com.yahoo.labs.samoa.instances.DenseInstance;
import com.yahoo.labs.samoa.instances.Instance;
import com.yahoo.labs.samoa.instances.Instances;
import com.yahoo.labs.samoa.instances.InstancesHeader;
import java.util.Arrays;
import java.util.stream.IntStream;
import moa.classifiers.Classifier;
import moa.classifiers.trees.EFDT;
import moa.classifiers.trees.HoeffdingTree;
import moa.core.Utils;
import moa.options.ClassOption;

/** Rows held as MOA's instances, and the loops over them, so that no row crosses from Python. */
public class Loop {
    /** EFDT ignores its option for majority leaves, so this votes by the leaf's class counts. */
    public static class MajorityEFDT extends EFDT {
        @Override
        public double[] getVotesForInstance(Instance row) {
            if (treeRoot == null) return new double[0];
            FoundNode found = treeRoot.filterInstanceToLeaf(row, null, -1);
            return (found.node == null ? found.parent : found.node).getObservedClassDistribution();
        }
    }

    private final InstancesHeader header;
    private final Instance[] rows;

    /** `values` is the table, row by row, class last. `arities` is 0 for a numeric column. */
    public Loop(double[] values, int[] arities) {
        int width = arities.length;
        Attribute[] attributes = new Attribute[width];
        for (int j = 0; j < width; j++) {
            var names = IntStream.range(0, arities[j]).mapToObj(Integer::toString).toList();
            attributes[j] = names.isEmpty() ? new Attribute("x" + j) : new Attribute("x" + j, names);
        }
        Instances schema = new Instances("rows", attributes, 0);
        schema.setClassIndex(width - 1);
        header = new InstancesHeader(schema);
        rows = new Instance[values.length / width];
        for (int i = 0; i < rows.length; i++) {
            rows[i] = new DenseInstance(1.0, Arrays.copyOfRange(values, i * width, (i + 1) * width));
            rows[i].setDataset(header);
        }
    }

    /** A new model from a MOA command line, trained on the first `count` rows. */
    public Classifier train(String command, int count) throws Exception {
        Classifier model = (Classifier) ClassOption.cliStringToObject(command, Classifier.class, null);
        model.prepareForUse();
        model.setModelContext(header);
        for (int i = 0; i < count; i++) model.trainOnInstance(rows[i]);
        return model;
    }

    /** The predicted class of each row from `start` to `stop`, which is then learned if `learn` is set. */
    public int[] predict(Classifier model, int start, int stop, boolean learn) {
        int[] classes = new int[stop - start];
        for (int i = start; i < stop; i++) {
            classes[i - start] = Utils.maxIndex(model.getVotesForInstance(rows[i]));
            if (learn) model.trainOnInstance(rows[i]);
        }
        return classes;
    }

    /** The nodes of a tree, without its alternates. The adaptive tree's own count of them goes wrong. */
    public static int nodes(Classifier model) throws Exception {
        if (model instanceof EFDT) {
            var measurements = Arrays.stream(model.getModelMeasurements());
            return (int) measurements.filter(m -> m.getName().equals("tree size (nodes)")).findAny().get().getValue();
        }
        var root = HoeffdingTree.class.getDeclaredField("treeRoot");
        root.setAccessible(true);
        return below(root.get(model));
    }

    private static int below(Object node) {
        if (!(node instanceof HoeffdingTree.SplitNode split)) return node == null ? 0 : 1;
        return 1 + IntStream.range(0, split.numChildren()).map(j -> below(split.getChild(j))).sum();
    }

    /** Each row's votes from before it was learned, row by row. */
    public double[] votes(Classifier model) {
        int classes = header.numClasses();
        double[] table = new double[rows.length * classes];
        for (int i = 0; i < rows.length; i++) {
            double[] votes = model.getVotesForInstance(rows[i]);
            System.arraycopy(votes, 0, table, i * classes, votes.length);
            model.trainOnInstance(rows[i]);
        }
        return table;
    }
}
