import com.github.javacliparser.FloatOption;
import com.yahoo.labs.samoa.instances.Instance;
import java.util.*;
import moa.classifiers.core.conditionaltests.*;
import moa.classifiers.trees.HoeffdingTree;

/** Splits by the certified test alone. MOA's options for grace, ties, criterion and leaves do nothing. */
public class CertifiedTree extends HoeffdingTree {
    static final int SAMPLE = 32;  // a leaf's first rows propose its candidates, and test none
    long rounds;

    public CertifiedTree() {
        splitConfidenceOption = new FloatOption("splitConfidence", 'c', "Delta, for the whole tree.", 0.01, 0, 1);
    }

    class Leaf extends LearningNodeNBAdaptive {
        final List<InstanceConditionalTest> candidates = new ArrayList<>();
        final Set<List<Number>> proposed = new HashSet<>();
        double[][] tables;  // by candidate
        double n = -SAMPLE, round, check, due = McDiarmid.mcdiarmid_check_size(0);
        int classes;

        Leaf(double[] inherited) { super(inherited); }

        @Override
        public void learnFromInstance(Instance row, HoeffdingTree tree) {
            super.learnFromInstance(row, tree);
            if (++n > 0) count(row);
            else propose(row);
            if (n == 0) {
                round = rounds++;
                classes = row.numClasses();
                tables = new double[candidates.size()][2 * classes];
            }
        }

        void propose(Instance row) {
            for (int a = 0; a < row.numAttributes() - 1; a++) {
                int at = modelAttIndexToInstanceAttIndex(a, row);
                if (row.isMissing(at) || !proposed.add(List.of(a, row.value(at)))) continue;
                candidates.add(row.attribute(at).isNominal() ? new NominalAttributeBinaryTest(a, (int) row.value(at))
                                                             : new NumericAttributeBinaryTest(a, row.value(at), true));
            }
        }

        void count(Instance row) {  // once, whatever its weight; a missing value takes no branch
            for (int i = 0; i < tables.length; i++) {
                int branch = candidates.get(i).branchForInstance(row);
                if (branch >= 0) tables[i][branch * classes + (int) row.classValue()]++;
            }
        }
    }

    @Override
    protected LearningNode newLearningNode(double[] inherited) { return new Leaf(inherited); }

    @Override
    public void resetLearningImpl() {
        super.resetLearningImpl();
        rounds = 0;
        gracePeriodOption.setValue(0);  // so MOA calls attemptToSplit after every row
    }

    @Override
    protected void attemptToSplit(ActiveLearningNode node, SplitNode parent, int branch) {
        Leaf leaf = (Leaf) node;
        if (leaf.n != leaf.due || leaf.tables.length == 0) return;
        double check = leaf.check++;
        leaf.due = McDiarmid.mcdiarmid_check_size(leaf.check);
        int classes = leaf.classes, best = moa.core.Utils.maxIndex(
            Arrays.stream(leaf.tables).mapToDouble(t -> McDiarmid.mcdiarmid_split_statistic(t, leaf.classes)).toArray());
        double[] table = leaf.tables[best];
        double delta = splitConfidenceOption.getValue();
        if (!McDiarmid.mcdiarmid_split_test(table, classes, leaf.round, check, leaf.tables.length, delta)) return;

        SplitNode split = newSplitNode(leaf.candidates.get(best), leaf.getObservedClassDistribution(), 2);
        for (int i = 0; i < 2; i++)
            split.setChild(i, newLearningNode(Arrays.copyOfRange(table, i * classes, (i + 1) * classes)));
        activeLeafNodeCount++;
        decisionNodeCount++;
        if (parent == null) treeRoot = split;
        else parent.setChild(branch, split);
        enforceTrackerLimit();
    }
}
