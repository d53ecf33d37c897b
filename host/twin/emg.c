/* `soundness` in v2/emg.py, which draws on v1/emg.py. The host calls the last function here. */
#include "twin.h"

static int flat_samples(const double *row, int count, bool is_envelope, double low, double high) {
    bool may_rest = is_envelope && (row[0] == 0 || low != high);
    Run run = {0};
    for (int i = 1; i < count; i++) extend(&run, row[i] == row[i - 1] && !(may_rest && row[i] == low));
    return run.longest;
}

static double crowding_permille(const double *row, int count, double low, double high) {
    double at_extreme = greater(count_of(low, row, count), count_of(high, row, count));
    double excess = 1000 * at_extreme / count - EMG_COARSE_CODE_PERMILLE, values[EMG_LEAST_VALUES];
    int found = 0;
    for (int i = 0; excess > 0 && i < count && found < EMG_LEAST_VALUES; i++)
        if (!count_of(row[i], values, found)) values[found++] = row[i];
    return found == EMG_LEAST_VALUES ? excess : 0;
}

/* `tones` are the cosine and the sine of one block, for each of the two frequencies of the mains. */
static double hum(const double *row, int count, int size, const double tones[2][2][size]) {
    double block[size], mains[2] = {0}, power = 0;
    EACH(number, count / size) {
        centre(row + number * size, size, block);
        EACH(f, 2) EACH(phase, 2) mains[f] += 2 * square(dot(block, tones[phase][f], size)) / size;
        power += dot(block, block, size);
    }
    return greater(mains[0], mains[1]) / greater(power, HUM_LEAST_POWER);
}

static double modulation_percent(const double *row, int count, double rest) {
    double envelope[EMG_POINTS] = {0};
    EACH(point, EMG_POINTS) {
        int first = point * count / EMG_POINTS, stop = (point + 1) * count / EMG_POINTS;
        for (int i = first; i < stop; i++) envelope[point] += fabs(row[i] - rest);
        envelope[point] /= stop - first;
    }
    double total = greater(EMG_POINTS * mean(envelope, EMG_POINTS), EMG_TINY);
    centre(envelope, EMG_POINTS, envelope);
    return 100.0 * count * square(norm(envelope, EMG_POINTS) / total) / (EMG_GAUSSIAN_SPREAD_PERMILLE / 1000.0);
}

typedef struct { double flat_permille, clipped_permille, hum_permille, modulation_percent; } Soundness;

/* A `block_size` of 0 means that hum cannot be measured. */
void soundness(const double *rows, int channels, int count, bool is_envelope, const double *tones, int block_size,
               Soundness *found) {
    EACH(channel, channels) {
        const double *row = rows + (long)channel * count;
        double low, high;
        extremes(row, count, &low, &high);
        double clipped = 1000.0 * pile_up(row, count, high) / count;
        if (!is_envelope) {
            clipped = greater(clipped, 1000.0 * pile_up(row, count, low) / count);
            clipped = greater(clipped, crowding_permille(row, count, low, high));
        }
        found[channel] = (Soundness){
            .flat_permille = 1000.0 * flat_samples(row, count, is_envelope, low, high) / count,
            .clipped_permille = clipped,
            .hum_permille = block_size ? 1000 * hum(row, count, block_size, (const void *)tones) : 0,
            .modulation_percent =
                count < EMG_NOISE_LEAST_SAMPLES ? 0 : modulation_percent(row, count, is_envelope ? low : mean(row, count)),
        };
    }
}
