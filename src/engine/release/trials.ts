import { ManifestsError } from "../../common/problem";
import type { PackedChart } from "../../helm/chart";
import { render } from "../../helm/render";
import { postRendered, renderingOf } from "../../helm/rendering";
import { keyOf, type ObjectRef, refOf } from "../../manifest/object";
import type { Basis } from "../plan/basis";
import { recordedRevision, type Subject } from "./revision";

/**
 * The objects that a release may lose once its values are known. A run deletes only what its plan listed, and listing
 * them all would make every such plan look destructive. One that is missed here is deleted by the next apply.
 */
export async function mayDrop(
  basis: Basis,
  { chart, history, previewed, surroundings }: Subject,
): Promise<ObjectRef[]> {
  const recorded = chart.trials && (await recordedRevision(basis, history));
  if (!recorded) return [];
  const refs = renderingOf(recorded.release).members.map(({ object }) => refOf(object));
  await previewed;
  const request = { id: chart, after: history.last?.version, surroundings, isTrial: true };
  const missingWith = async (packed: PackedChart): Promise<ObjectRef[]> => {
    try {
      const { members } = renderingOf(postRendered(await render({ ...request, chart: packed }), packed));
      const keys = new Set(members.map(({ object }) => keyOf(refOf(object))));
      return refs.filter((ref) => !keys.has(keyOf(ref)));
    } catch (error) {
      // A chart need not accept a made-up value.
      if (error instanceof ManifestsError) return [];
      throw error;
    }
  };
  return (await Promise.all(chart.trials?.map(missingWith) ?? [])).flat();
}
